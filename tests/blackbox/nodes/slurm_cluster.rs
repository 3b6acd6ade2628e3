//! A real Slurm of two nodes with two pretend GPUs each, on ports and a socket of its own.

use std::os::unix::fs::{MetadataExt, symlink};
use std::path::PathBuf;

use super::free_ports;
use crate::support::rocm::installed;
use crate::support::{Background, Ran, Sandbox, wait_until, words};

pub struct Slurm {
    /// Those of munge, the controller, and the two nodes.
    pub daemons: Vec<Background>,
    home: Sandbox,
    prefix: PathBuf,
}

impl Slurm {
    /// Also gives `sandbox` back, with Slurm's commands aimed at this cluster.
    pub fn start(sandbox: Sandbox) -> Option<(Self, Sandbox)> {
        let prefix = installed("HIPSWEEP_TEST_SLURM")?;
        let (home, [controller, first, second]) = (Sandbox::new(), free_ports());
        let (folder, host) = (home.path("").display().to_string(), hipsweep_proto::host_name());
        let (host, user) = (host.split('.').next()?, home.path("").metadata().unwrap().uid());
        let node = |name, port| {
            format!("NodeName={name} NodeHostname={host} NodeAddr=127.0.0.1 Port={port} CPUs=4 Gres=gpu:2")
        };
        let settings = format!(
            "ClusterName=test SlurmctldHost={host}(127.0.0.1) SlurmctldPort={controller} SlurmUser={user} \
             SlurmdUser={user} AuthInfo=socket={folder}munge ProctrackType=proctrack/linuxproc TaskPlugin=task/none \
             MpiDefault=none SelectType=select/cons_tres GresTypes=gpu SlurmdParameters=config_overrides \
             CommunicationParameters=NoCtldInAddrAny,NoInAddrAny MessageTimeout=30 MailProg=/bin/true \
             SchedulerParameters=sched_interval=1,batch_sched_delay=0 StateSaveLocation={folder} \
             SlurmdSpoolDir={folder}%n SlurmctldPidFile={folder}controller.pid SlurmdPidFile={folder}%n.pid"
        );
        let nodes = [node("n1", first), node("n2", second), "PartitionName=gpu Nodes=n1,n2 Default=YES\n".into()];
        home.write("slurm.conf", format!("{}\n{}", words(&settings).join("\n"), nodes.join("\n")));
        home.write("gres.conf", format!("NodeName=n[1-2] Name=gpu File={folder}gpu[0-1]\n"));
        symlink("/dev/null", home.path("gpu0")).unwrap();
        symlink("/dev/zero", home.path("gpu1")).unwrap();
        home.write("key", hipsweep_proto::access::Identity::generate().unwrap().agent_token);

        let config = home.path("slurm.conf");
        let mut slurm = Self { daemons: Vec::new(), home: home.with("SLURM_CONF", &config), prefix };
        slurm.daemon(&format!(
            "munged --foreground --force --key-file={folder}key --socket={folder}munge --pid-file={folder}munge.pid \
             --seed-file={folder}seed"
        ));
        wait_until("munge listens", || slurm.home.path("munge").exists());
        slurm.daemon("slurmctld -D");
        slurm.daemons[1].wait_to_say("Running as primary");
        slurm.daemon("slurmd -D -N n1");
        slurm.daemon("slurmd -D -N n2");
        wait_until("both nodes are idle", || {
            slurm.daemons.iter_mut().for_each(|daemon| assert!(!daemon.has_ended(), "{}", daemon.said()));
            slurm.run("sinfo --noheader --format=%D:%t") == "2:idle"
        });
        Some((slurm, sandbox.with("SLURM_CONF", config)))
    }

    fn daemon(&mut self, line: &str) {
        let line = words(line);
        self.daemons
            .push(Background::start(&mut self.home.command(self.prefix.join("sbin").join(line[0]), &line[1..])));
    }

    /// Gives what one of Slurm's commands prints.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        let line = words(line);
        let output = self.home.command(self.prefix.join("bin").join(line[0]), &line[1..]).output().unwrap();
        Ran::from(output).exits(0).stdout.trim().into()
    }

    /// The ids of those that are queued, running or still ending.
    pub fn jobs(&self) -> String {
        self.run("squeue --noheader --format=%i")
    }

    #[track_caller]
    pub fn wait_until_free(&self) {
        wait_until("every allocation is released", || self.jobs().is_empty());
    }
}

impl Drop for Slurm {
    /// A job's processes are in no daemon's group, and would outlive a test that failed.
    fn drop(&mut self) {
        if std::thread::panicking() {
            let mut cancel = self.home.command(self.prefix.join("bin/scancel"), &["--partition=gpu"]);
            cancel.status().ok();
            std::thread::sleep(std::time::Duration::from_secs(1));
        }
    }
}

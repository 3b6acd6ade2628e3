//! Takes devices out of service and puts them back, as a user asks.

use anyhow::Result;
use hipsweep_kernels::model::error::Place;
use itertools::Itertools;

use super::Engine;
use crate::record::DeviceId;

const NOT_CONNECTED: &str = "is not connected; `coordinator devices` lists those that are";

fn is_named(id: &str, name: &str) -> bool {
    id == name || id.rsplit_once('/').is_some_and(|(host, _)| host == name)
}

impl Engine {
    fn connected(&self, name: &str) -> Vec<DeviceId> {
        let named =
            self.fleet.members.iter().filter(|(_, member)| member.agent.is_some() && is_named(&member.joined.id, name));
        named.map(|(device, _)| *device).collect()
    }

    pub(super) fn drain(&mut self, name: &str) -> Result<()> {
        let devices = self.connected(name);
        if devices.is_empty() {
            return Err(Place::whole("--drain").error(format!("{name} {NOT_CONNECTED}")).into());
        }
        for device in devices {
            let id = self.fleet.name(device).to_owned();
            self.store.set_drained(&id, true)?;
            self.scheduler.on_draining(device);
            self.announce(format!("{id} is drained, and only finishes the work that it holds"));
            self.fleet.drained.insert(id);
        }
        Ok(())
    }

    /// Ends a drain, even of a device that is away, and a quarantine.
    pub(super) fn restore(&mut self, name: &str) -> Result<()> {
        // The row that this deletes may still be waiting to be written.
        self.commit(true)?;
        let mut restored = self.fleet.drained.iter().filter(|id| is_named(id, name)).cloned().collect_vec();
        for id in &restored {
            self.store.set_drained(id, false)?;
            self.fleet.drained.remove(id);
        }
        let (devices, mut has_lost) = (self.connected(name), false);
        for &device in &devices {
            let Some(member) = self.fleet.members.get_mut(&device) else { continue };
            has_lost |= member.is_lost;
            if !member.is_lost && (member.joined.quarantine.is_some() || member.exclusion_reason.is_some()) {
                self.store.lift_quarantine(&member.instance, member.joined.device.index)?;
                self.fleet.quarantine.remove(&(member.instance.clone(), member.joined.device.index));
                (member.joined.quarantine, member.exclusion_reason) = (None, None);
                self.jobs.values_mut().for_each(|job| drop(job.left_out.remove(&device)));
                restored.push(member.joined.id.clone());
            }
        }
        if restored.is_empty() {
            let why = match devices.is_empty() {
                true => NOT_CONNECTED,
                false if has_lost => "was given up by its agent, which must be restarted",
                false => "is not in quarantine, and not drained",
            };
            return Err(Place::whole("--restore").error(format!("{name} {why}")).into());
        }
        for (device, joined) in self.fleet.ready().filter(|(_, joined)| restored.contains(&joined.id)) {
            for job in self.jobs.values_mut() {
                job.admit(device, joined, &mut self.scheduler);
            }
        }
        restored.into_iter().sorted().dedup().for_each(|id| self.announce(format!("{id} is restored")));
        Ok(())
    }
}

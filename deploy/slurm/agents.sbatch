#!/bin/sh
# Lends nodes to a running `coordinator serve`, until they have had no work for five minutes.
# Options before the script's name replace those below, and those after it go to each agent:
#   sbatch --nodes 4 agents.sbatch --access ~/agent.access
#SBATCH --job-name=hipsweep-agents
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=16
#SBATCH --time=4:00:00
#SBATCH --no-kill
#SBATCH --signal=TERM@60

# Losing one node, or one agent, must not end the others.
exec srun --no-kill --kill-on-bad-exit=0 --wait=0 --cpus-per-task="$SLURM_CPUS_PER_TASK" \
  agent --idle-exit "${IDLE_SECONDS:-300}" "$@"

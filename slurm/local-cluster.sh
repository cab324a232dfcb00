#!/usr/bin/env bash
# Run a command against a throw-away Slurm of two nodes, each with two cores and two mock GPUs.
#
#   slurm/local-cluster.sh sbatch --wait --nodes=2 slurm/main.sh sdneat-xor
#
# It needs root, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2. The cluster has its own network,
# with loopback alone, and its own processes, all of which end with the command.
set -euo pipefail

if [[ ${1-} != --inside ]]; then
    (($#)) || { echo "usage: $0 COMMAND..." >&2; exit 2; }
    ((EUID == 0)) || { echo "$0 needs root" >&2; exit 2; }
    for program in slurmctld slurmd sbatch munged ip unshare; do
        command -v "$program" > /dev/null || { echo "$0 needs $program" >&2; exit 2; }
    done
    home=$(mktemp -d /tmp/slurm.XXXXXX)
    trap 'rm -rf "$home"' EXIT
    unshare --net --pid --fork --mount-proc --kill-child "$BASH" "$0" --inside "$home" "$@"
    exit
fi
home=$2
shift 2

# Slurm resolves no address unless there is one besides 127.0.0.1.
ip link set lo up
ip addr replace 127.0.0.2/8 dev lo

chmod 755 "$home"
mkdir "$home"/{state,node1,node2}
(umask 077 && head -c 1024 /dev/urandom > "$home/munge.key")
munged --force --key-file="$home/munge.key" --socket="$home/munge" --pid-file="$home/munged.pid" \
    --log-file="$home/munged.log" --seed-file="$home/munge.seed"

ln -s /dev/null "$home/gpu0"
ln -s /dev/zero "$home/gpu1"
echo "Name=gpu File=$home/gpu[0-1] Flags=nvidia_gpu_env" > "$home/gres.conf"
export SLURM_CONF=$home/slurm.conf
cat > "$SLURM_CONF" << CONF
ClusterName=local
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
# A requeued job waits for its last credential to expire.
AuthInfo=socket=$home/munge,cred_expire=5
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/%n
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/%n.pid
SlurmctldLogFile=$home/slurmctld.log
SlurmdLogFile=$home/%n.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
GresTypes=gpu
NodeName=node[1-2] NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 Port=[17001-17002] CPUs=2 RealMemory=8000 Gres=gpu:2
PartitionName=main Nodes=ALL Default=YES PriorityTier=1 GraceTime=20
PartitionName=urgent Nodes=ALL PriorityTier=2
CONF

slurmctld
slurmd -N node1
slurmd -N node2
for _ in {1..150}; do
    [[ $(sinfo --noheader --partition=main --states=idle --format=%D 2> /dev/null) == 2 ]] && ready=1 && break
    sleep 0.2
done
[[ -n ${ready-} ]] || { echo "the cluster did not start:" >&2; tail -n 20 "$home"/*.log >&2; exit 1; }
# This shell is the first process here, and stays to reap the others.
"$@"
exit

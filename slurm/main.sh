#!/usr/bin/env bash
# Run Evolarium as a Slurm job, with one rank for each GPU or else for each core. See docs/cluster.md.
#
#   sbatch [sbatch options] slurm/main.sh [EXPERIMENT] [options of run]
#   sbatch [sbatch options] slurm/main.sh assay|fork|ancestors ...
#   sbatch --array=0-5      slurm/main.sh sweep EXPERIMENT ...
#
#SBATCH --job-name=evolarium
#SBATCH --output=evolarium-%j.log
#SBATCH --open-mode=append
#SBATCH --requeue
#SBATCH --signal=B:USR1@60
set -o pipefail

say() { echo "evolarium: $*" >&2; }

# Slurm runs a copy of this file, but remembers where it came from.
script=$0
if [[ -n ${SLURM_JOB_ID-} && ${0##*/} == slurm_script ]]; then
    script=$(scontrol show job "$SLURM_JOB_ID" | sed -n 's/^ *Command=//p' | head -n 1)
    script=${script%%.sh *}
fi
folder=$(cd "$(dirname "$script")" && pwd)
site=${EVOLARIUM_SITE:-$folder/site.sh}
if [[ -n ${EVOLARIUM_SITE-} || -f $site ]]; then
    # shellcheck source=slurm/site.sh
    source "$site" || { say "the site file $site failed"; exit 2; }
fi
[[ $script == "$0" ]] && exec sbatch "$folder/${0##*/}" "$@"

[[ -x $folder/../.venv/bin/evolarium ]] && : "${EVOLARIUM:=$folder/../.venv/bin/evolarium}"
: "${EVOLARIUM:=evolarium}"
command -v "$EVOLARIUM" > /dev/null || { say "$EVOLARIUM was not found: run \`make setup\`, or set EVOLARIUM"; exit 2; }

verb=run
[[ ${1-} =~ ^(run|sweep|assay|fork|ancestors)$ ]] && verb=$1 && shift
subject=
[[ $# -gt 0 && $1 != -* ]] && subject=$1 && shift
options=() out='' ranks='' mpi=${SLURM_MPI_TYPE:-pmi2}
while (($#)); do
    [[ $1 =~ ^--(out|ranks|mpi)= ]] && set -- "${1%%=*}" "${1#*=}" "${@:2}"
    case $1 in
        --out) out=${2-} && shift ;;
        --ranks) ranks=${2-} && shift ;;
        --mpi) mpi=${2-} && shift ;;
        *) options+=("$1") ;;
    esac
    shift
done
case $verb in
    run | sweep) : "${subject:=serann-small}" && : "${out:=runs/$(basename "$subject" .toml)}" ;;
    ancestors) : "${out:=runs/ancestors}" ;;
esac
[[ -n $out ]] && options+=(--out "$out")
[[ $verb == assay ]] && out=$subject
if [[ " ${options[*]} " == *" --dry-run "* ]]; then
    exec "$EVOLARIUM" "$verb" ${subject:+"$subject"} "${options[@]}" ${ranks:+--ranks "$ranks"}
fi

job=$SLURM_JOB_ID
if [[ -n ${SLURM_ARRAY_TASK_ID-} ]]; then
    [[ $verb == sweep ]] || { say "the tasks of this array would all write to $out: use \`sweep\`"; exit 2; }
    options+=(--only "$SLURM_ARRAY_TASK_ID")
    job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
fi

# A rank computes on one thread, so the job's own division into tasks is set aside.
unset SLURM_NTASKS SLURM_NPROCS SLURM_NTASKS_PER_NODE SLURM_CPUS_PER_TASK SLURM_TRES_PER_TASK
if [[ -n $ranks ]]; then
    layout=(--ntasks="$ranks" --overcommit)
elif [[ -n ${SLURM_GPUS-} ]]; then
    layout=(--ntasks="${SLURM_GPUS##*:}" --gpus-per-task=1 --overcommit)
elif ((${SLURM_GPUS_ON_NODE:-0})); then
    layout=(--ntasks=$((SLURM_GPUS_ON_NODE * SLURM_JOB_NUM_NODES)) --ntasks-per-node="$SLURM_GPUS_ON_NODE" --overcommit)
else
    # From 4(x2),3 to 4*2+3.
    layout=(--ntasks=$(($(tr -d '()' <<< "$SLURM_JOB_CPUS_PER_NODE" | tr 'x,' '*+'))))
fi

# The work that is committed. In an array it is that of this task's own run, whose folder the sweep lists.
own=$out
if [[ -n ${SLURM_ARRAY_TASK_ID-} ]]; then
    listing=$("$EVOLARIUM" sweep "$subject" "${options[@]}" --dry-run) || exit
    own=$out/$(awk -v task="$SLURM_ARRAY_TASK_ID" '$1 == task { print $2 }' <<< "$listing")
fi
progress() {
    "$EVOLARIUM" status "$own" 2> /dev/null |
        awk '/^(Progress|Assay):/ { gsub(",", "", $2); sum += $2 } END { printf "%.0f\n", sum }'
}

# Slurm sends USR1 near the time limit, and TERM when it preempts or cancels the job.
stopping='' step=''
trap 'stopping=1; [[ -n $step ]] && kill -USR1 "$step" 2> /dev/null' USR1 TERM
before=$(progress)
status=75
if [[ -z $stopping ]]; then
    srun --mpi="$mpi" "${layout[@]}" "$EVOLARIUM" "$verb" ${subject:+"$subject"} "${options[@]}" &
    step=$!
    # A signal ends a wait, but not the step.
    while wait "$step"; status=$?; ((status > 128)) && kill -0 "$step" 2> /dev/null; do :; done
    ((status > 128)) && { wait "$step"; status=$?; }
    step=''
fi

if ((status == 0)); then
    if [[ $verb != sweep || $("$EVOLARIUM" status "$out") =~ State:\ +finished ]]; then
        exec "$EVOLARIUM" report "$out"
    fi
elif ((status != 75)); then
    say "the run failed with status $status, so it is not requeued."
elif [[ $(squeue --noheader --jobs="$job" --format=%T) != RUNNING ]]; then
    say "the job was ended. Submit it again to resume."
elif [[ $(progress) == "$before" ]]; then
    say "nothing was committed in this job, so it is not requeued. It needs more time, or what the message above asks for."
else
    say "requeueing $job to carry on."
    scontrol requeue "$job"
fi
exit "$status"

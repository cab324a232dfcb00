# shellcheck shell=bash
# Your site's settings. Every job reads this file, or the one that EVOLARIUM_SITE names.

# sbatch reads these before a job exists, so they count when you submit with `slurm/main.sh ...`, or have sourced
# this file. Options on an sbatch line override them.
# export SBATCH_PARTITION=gpu
# export SBATCH_ACCOUNT=my-lab
# export SBATCH_GRES=gpu:4
# export SBATCH_TIMELIMIT=24:00:00

# module load python/3.11

# The MPICH that comes with Evolarium speaks pmi2. For a site's Open MPI, use pmix and name its library.
export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmi2}
# export MPI4PY_LIBMPI=/opt/openmpi/lib/libmpi.so

# The command, if it is neither in this checkout's .venv nor on the PATH.
# EVOLARIUM=$HOME/envs/evolarium/bin/evolarium

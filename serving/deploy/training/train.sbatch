#!/bin/bash
# With Rejoinder's environment active, and the run folder on a file system that all nodes share:
#   sbatch serving/deploy/training/train.sbatch --config seq2seq --config gpu \
#     --data /shared/chats --model_dir /shared/runs/seq2seq
#SBATCH --job-name=rejoinder
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=16G
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# A port of the job's own, in case two jobs share a node.
port=$((20000 + SLURM_JOB_ID % 10000))
WORKERS=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed "s/.*/\"&:$port\"/" | paste -sd, -)
export WORKERS

# Three minutes before the time limit, ask the workers to save a checkpoint and exit.
out_of_time=false
trap 'out_of_time=true; scancel --signal=TERM "$SLURM_JOB_ID"' USR1

# shellcheck disable=SC2016 # Each node expands these itself.
srun --kill-on-bad-exit=0 --cpus-per-task="$SLURM_CPUS_PER_TASK" bash -c '
  task="{\"type\": \"worker\", \"index\": $SLURM_NODEID}"
  export TF_CONFIG="{\"cluster\": {\"worker\": [$WORKERS]}, \"task\": $task}"
  exec python -m trainer.task "$@"' worker "$@" &
workers=$!

status=0
wait "$workers" || status=$?
if $out_of_time; then
  # The signal cut the first wait short.
  wait "$workers" && exit 0
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"

#!/usr/bin/env bash
#SBATCH --job-name=cuboid
#SBATCH --output=cuboid-%j.out
#SBATCH --error=cuboid-%j.log
#
# Runs a script on a temporary database, with a worker for each task. See docs/slurm.md.
# shellcheck disable=SC2317 # traps and srun call what looks unreachable
set +x -euo pipefail # a trace would show the token

usage="usage: sbatch [SLURM'S FLAG...] cuboid.sbatch SCRIPT [SHELL'S FLAG...]"

fail() {
  echo "error: $2" >&2
  exit "$1"
}

make_scratch() {
  local parent=${CUBOID_SCRATCH:-${TMPDIR:-/tmp}}
  scratch=$(mktemp -d "$parent/cuboid-$SLURM_JOB_ID.XXXXXX") ||
    fail 1 "cannot make a folder in $parent on $SLURMD_NODENAME; set CUBOID_SCRATCH"
}

# The database is temporary, so no process is asked politely, and a frozen one holds nothing up.
end() {
  local pid
  for pid; do
    kill -KILL "$pid" || true
    wait "$pid" || true
  done 2>/dev/null
}

# Slurm gives the tasks of all nodes in a form such as 2(x3),1.
tasks_on_this_node() {
  local group groups node=$SLURM_NODEID
  IFS=, read -ra groups <<<"$SLURM_STEP_TASKS_PER_NODE"
  for group in "${groups[@]}"; do
    [[ $group =~ ^([0-9]+)(\(x([0-9]+)\))?$ ]]
    if (((node -= ${BASH_REMATCH[3]:-1}) < 0)); then
      echo "${BASH_REMATCH[1]}"
      return
    fi
  done
}

# In MiB. It fails where Slurm does not manage memory.
memory_allocated_here() {
  local nodes amount
  while read -r nodes amount; do
    if grep -qxF "$SLURMD_NODENAME" <<<"$(scontrol show hostnames "$nodes")"; then
      echo "$amount"
      return
    fi
  done < <(scontrol --details show job "$SLURM_JOB_ID" |
    sed -nE 's/^ *Nodes=([^ ]+) .* Mem=([1-9][0-9]*).*/\1 \2/p')
  return 1
}

# In MiB. No variable tells of --mem=0, or of a site's default for each GPU.
memory_on_this_node() {
  if ((${SLURM_MEM_PER_CPU:-0} > 0)); then
    echo $((SLURM_MEM_PER_CPU * SLURM_CPUS_ON_NODE))
  elif ((${SLURM_MEM_PER_NODE:-0} > 0)); then
    echo "$SLURM_MEM_PER_NODE"
  elif ((${SLURM_MEM_PER_GPU:-0} * ${SLURM_GPUS_ON_NODE:-0} > 0)); then
    echo $((SLURM_MEM_PER_GPU * SLURM_GPUS_ON_NODE))
  elif ! memory_allocated_here; then
    echo $(($(getconf _PHYS_PAGES) * $(getconf PAGE_SIZE) >> 20))
  fi
}

# One task. It lasts until its input ends, and writes a line when it does. Left to srun, it would
# be killed before it could delete its folder.
run_worker() {
  local tasks threads gpus=none
  scratch=
  trap 'trap "" TERM INT; end $(jobs -p); rm -rf "$scratch"; echo "$SLURMD_NODENAME"' EXIT
  trap 'exit 143' TERM INT
  make_scratch
  printf '%s\n' "$JOB_CERTIFICATE" >"$scratch/cert.pem"
  printf '%s\n' "$JOB_KEY" >"$scratch/key.pem"

  tasks=$(tasks_on_this_node)
  threads=${SLURM_CPUS_PER_TASK:-$((SLURM_CPUS_ON_NODE > tasks ? SLURM_CPUS_ON_NODE / tasks : 1))}
  [[ -z ${CUDA_VISIBLE_DEVICES:-} ]] || gpus=all
  "$CUBOID_BINARY" worker --data "$scratch/data" --join "$1" --listen 0.0.0.0:0 \
    --tls-cert "$scratch/cert.pem" --tls-key "$scratch/key.pem" \
    --memory "${CUBOID_MEMORY:-$(($(memory_on_this_node) * 4 / 5 / tasks))MiB}" \
    --threads "${CUBOID_THREADS:-$threads}" --gpus "${CUBOID_GPUS:-$gpus}" >&2 &
  cat <&0 >/dev/null &
  wait -n 2>/dev/null # srun reports the status
}

# Tasks get these in their environment, which no other user can read.
make_credentials() {
  # The user's settings for another cluster would displace them.
  unset "${!CUBOID_TLS@}" "${!CUBOID_ETCD@}" "${!CUBOID_READ_TOKEN@}" CUBOID_TOKEN_FILE \
    CUBOID_ADVERTISE
  # The shell calls 127.0.0.1, and workers check no name.
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 366 -subj /CN=cuboid \
    -addext subjectAltName=IP:127.0.0.1 -keyout "$scratch/key.pem" -out "$scratch/cert.pem" \
    2>"$scratch/openssl" || fail 1 "cannot make a certificate: $(<"$scratch/openssl")"
  CUBOID_TOKEN=$(openssl rand -hex 16)
  JOB_CERTIFICATE=$(<"$scratch/cert.pem")
  JOB_KEY=$(<"$scratch/key.pem")
  export CUBOID_TOKEN JOB_CERTIFICATE JOB_KEY
}

start_coordinator() {
  : >"$scratch/log"
  "$CUBOID_BINARY" server --data "$scratch/data" --listen 0.0.0.0:0 --workers 0 \
    --tls-cert "$scratch/cert.pem" --tls-key "$scratch/key.pem" \
    2> >(exec tee "$scratch/log" >&2) &
  coordinator=$!
  until [[ $(<"$scratch/log") =~ listening\ on\ [^:]*:([0-9]+) ]]; do
    kill -0 "$coordinator" 2>/dev/null || fail 1 "the coordinator did not start"
    ((SECONDS < start_seconds)) || fail 1 "the coordinator did not listen in $start_seconds s"
    sleep 0.1
  done
  port=${BASH_REMATCH[1]}
  shell=("$CUBOID_BINARY" --connect "127.0.0.1:$port" --tls-ca "$scratch/cert.pem")
}

start_workers() {
  local host=${CUBOID_HOST:-} task binding=--cpu-bind=none
  if [[ -z $host ]]; then
    [[ $(scontrol show node "$SLURMD_NODENAME") =~ NodeAddr=([^[:space:]]+) ]] ||
      fail 1 "Slurm gives no address for $SLURMD_NODENAME; set CUBOID_HOST"
    host=${BASH_REMATCH[1]}
  fi
  # From Slurm 22.05 on, srun does not inherit this.
  [[ -z ${SLURM_CPUS_PER_TASK:-} ]] || binding=--cpus-per-task=$SLURM_CPUS_PER_TASK
  # Only the first node has a copy of this file.
  task=$(declare -f fail make_scratch end tasks_on_this_node memory_allocated_here \
    memory_on_this_node run_worker)
  mkfifo "$scratch/lifeline"
  srun --ntasks="$workers" "$binding" --export=ALL --kill-on-bad-exit=0 --wait=0 --input=all \
    --mpi=none bash -c "set +x -euo pipefail; $task; run_worker \"\$1\"" worker "$host:$port" \
    >"$scratch/ended" <"$scratch/lifeline" &
  step=$!
  exec 3>"$scratch/lifeline"
}

await_workers() {
  local table up
  while true; do
    table=$("${shell[@]}" --format csv -c 'SHOW WORKERS')
    up=$(grep -c ,up, <<<"$table") || true
    ((up < workers)) || return 0
    [[ ! -s $scratch/ended ]] || fail 1 "a worker on $(head -1 "$scratch/ended") did not start"
    kill -0 "$step" 2>/dev/null || fail 1 "srun could not start the workers"
    ((SECONDS < start_seconds)) || fail 1 "$up of $workers workers joined in $start_seconds s"
    sleep 0.5
  done
}

tear_down() {
  trap '' TERM INT
  end ${client:+"$client"}
  exec 3>&-
  if [[ -n ${step:-} ]]; then
    # An srun that still waits for its nodes does not read its input.
    for ((SECONDS = 0; SECONDS < 25; )); do
      kill -0 "$step" 2>/dev/null || break
      sleep 0.1
    done
  fi
  end ${step:+"$step"} ${coordinator:+"$coordinator"}
  rm -rf "$scratch"
}

[[ -n ${SLURM_JOB_ID:-} && -n ${SLURMD_NODENAME:-} && $# -ge 1 ]] || fail 2 "$usage"
[[ -r $1 && ! -d $1 ]] || fail 2 "cannot read the script $1"
program=$(command -v "${CUBOID_BINARY:-cuboid}") ||
  fail 2 "cannot find the program ${CUBOID_BINARY:-cuboid}; set CUBOID_BINARY"
export CUBOID_BINARY=$program
start_seconds=${CUBOID_START_SECONDS:-300}
[[ $start_seconds =~ ^[1-9][0-9]*$ ]] || fail 2 "CUBOID_START_SECONDS must be a whole number above 0"
workers=${SLURM_NTASKS:-$((SLURM_JOB_NUM_NODES * ${SLURM_NTASKS_PER_NODE:-1}))}

client='' step='' coordinator=''
make_scratch
trap tear_down EXIT
trap 'exit 143' TERM INT
make_credentials
start_coordinator
start_workers
await_workers
# In the background, since a trap would wait for a command in the foreground.
"${shell[@]}" -f "$@" 3>&- &
client=$!
status=0
wait "$client" || status=$?
client=''
exit "$status"

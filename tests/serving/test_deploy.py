"""The deployment files, as far as they can be checked without Docker, Kubernetes or Slurm."""

import json
import os
import shlex
import signal
import subprocess
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from tests.serving.running import PREDICT, running, wait_for

ROOT = Path(__file__).parents[2]
SERVING, TRAINING = ROOT / "serving/deploy/tf_serving", ROOT / "serving/deploy/training"
DEPLOYMENT, SERVICE = yaml.safe_load_all((SERVING / "kubernetes.yaml").read_text())
[CONTAINER] = DEPLOYMENT["spec"]["template"]["spec"]["containers"]
COMPOSE = yaml.safe_load((SERVING / "compose.yaml").read_text())["services"]["rejoinder"]
WORKER = yaml.safe_load((TRAINING / "tfjob.yaml").read_text())["spec"]["tfReplicaSpecs"]["Worker"]
WORKER_POD = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "w"}} | WORKER["template"]

# Stand-ins for Slurm's commands and for the trainer. They leave their traces in the folder.
FAKES = {
    "scontrol": '[ "$1" = show ] && printf "node1\\nnode2\\n" || echo "$@" > requeued',
    "scancel": 'kill "-${1#--signal=}" $(cat pid0 pid1)',
    "srun": """while [[ $1 == --* ]]; do shift; done
        SLURM_NODEID=0 "$@" & first=$!
        SLURM_NODEID=1 "$@"; status=$?
        wait $first; exit $status""",
    "python": """trap 'sleep 0.1; touch saved$SLURM_NODEID; exit 143' TERM
        printf '%s\\n' "$TF_CONFIG" "$@" > call$SLURM_NODEID
        echo $$ > pid$SLURM_NODEID
        for _ in $(seq $STEPS); do sleep 0.05; done; exit $STATUS""",
}


@pytest.mark.parametrize("resource", [DEPLOYMENT, SERVICE, WORKER_POD], ids=lambda r: r["kind"])
def test_resources_fit_the_kubernetes_schema(resource):
    kubernetes_validate.validate(resource, kubernetes_validate.latest_version(), strict=True)


def test_compose_and_kubernetes_agree_and_compose_stays_on_loopback():
    assert COMPOSE["image"] == CONTAINER["image"]
    assert set(COMPOSE["command"]) <= set(CONTAINER["args"])
    assert all(port.startswith("127.0.0.1:") for port in COMPOSE["ports"])


def test_the_small_server_runs_on_the_same_flags_and_configs(base, tmp_path):
    [generated] = yaml.safe_load((SERVING / "kustomization.yaml").read_text())["configMapGenerator"]
    for name in generated["files"]:
        text = (SERVING / name).read_text()
        (tmp_path / name).write_text(text.replace("/models/rejoinder", str(base)))
    flags = [f.replace("=/config", f"={tmp_path}") for f in CONTAINER["args"] if "port=" not in f]
    scraped = DEPLOYMENT["spec"]["template"]["metadata"]["annotations"]["prometheus.io/path"]
    with running(*flags) as server:
        assert server.fetch(PREDICT, {"instances": ["hi"]})[0] == 200
        assert server.fetch(CONTAINER["readinessProbe"]["httpGet"]["path"])[0] == 200
        assert server.fetch(scraped)[0] == 200


def test_the_dockerfile_copies_what_exists():
    lines = (TRAINING / "Dockerfile").read_text().splitlines()
    sources = [p for line in lines if line.startswith("COPY") for p in shlex.split(line)[1:-1]]
    assert "trainer" in sources
    assert [path for path in sources if not (ROOT / path).exists()] == []


def submit(folder, steps=0, status=0):
    for name, script in FAKES.items():
        (folder / name).write_text(f"#!/bin/bash\n{script}\n")
        (folder / name).chmod(0o755)
    environment = {
        "PATH": f"{folder}:{os.environ['PATH']}",
        "SLURM_JOB_ID": "7",
        "SLURM_JOB_NODELIST": "node[1-2]",
        "SLURM_CPUS_PER_TASK": "4",
        "STEPS": str(steps),
        "STATUS": str(status),
    }
    command = ["bash", TRAINING / "train.sbatch", "--data", "my chats"]
    return subprocess.Popen(command, cwd=folder, env=environment)


@pytest.mark.parametrize("status", [0, 2])
def test_slurm_gives_each_node_its_tf_config(tmp_path, status):
    assert submit(tmp_path, status=status).wait(60) == status
    for node in (0, 1):
        config, *arguments = (tmp_path / f"call{node}").read_text().splitlines()
        assert arguments == ["-m", "trainer.task", "--data", "my chats"]
        assert json.loads(config) == {
            "cluster": {"worker": ["node1:20007", "node2:20007"]},
            "task": {"type": "worker", "index": node},
        }
    assert not (tmp_path / "requeued").exists()


def test_slurm_checkpoints_and_requeues_at_the_time_limit(tmp_path):
    job = submit(tmp_path, steps=400)
    wait_for(lambda: sum(bool(path.read_text()) for path in tmp_path.glob("pid?")) == 2)
    job.send_signal(signal.SIGUSR1)
    job.wait(60)
    assert len(list(tmp_path.glob("saved?"))) == 2
    assert (tmp_path / "requeued").read_text() == "requeue 7\n"


def test_tf_serving_runs_a_batch_on_each_requested_core():
    cores = CONTAINER["resources"]["requests"]["cpu"]
    assert f"num_batch_threads {{ value: {cores} }}" in (SERVING / "batching.config").read_text()
    assert f"--tensorflow_inter_op_parallelism={cores}" in CONTAINER["args"]

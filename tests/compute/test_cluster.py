import signal
import subprocess
import sys

import pandas as pd
import psutil
import pytest

import factorscope as fs
from factorscope.compute import cluster, dask_cluster
from tests.cluster import eventually, left_on, start_cluster


def search(split, **options):
    return fs.Tuning("als", split, trials=6, fixed={"factors": 4}, batch=2, resume=False, **options).steps()


def test_a_cluster_gives_the_same_results_while_any_worker_lives(small, frame, monkeypatch):
    with start_cluster() as (address, workers, _):
        here, there = (
            fs.compare(fs.load(frame), ["als", "knn"], cluster=where, runs=fs.Runs()) for where in (None, address)
        )
        pd.testing.assert_frame_equal(
            *(table.drop(columns=["seconds", "run"]) for table in (here, there)), check_exact=True
        )
        assert fs.Runs()[there["run"][0]].recommend().equals(fs.Runs()[here["run"][0]].recommend())

        trials = []
        for trial in search(small, cluster=address):
            trials.append(trial)
            workers[0].kill()
        assert sorted(trials) == list(search(small))

        monkeypatch.setattr(dask_cluster, "RESTART_SECONDS", 0.5)
        with pytest.raises(fs.ClusterError, match="lost all its workers"):
            for _ in search(small, cluster=address):
                workers[1].kill()


CLIENT = """
import pathlib, sys
from factorscope.compute.cluster import connect
with connect(sys.argv[1]) as cluster:
    cluster.share("the ratings")
    cluster.delete_on_disconnect(pathlib.Path(sys.argv[2]))
    print(flush=True)
    sys.stdin.read()
"""


def test_nothing_stays_on_the_cluster_however_the_client_ends(tmp_path):
    def left():
        return *left_on(client), [*tmp_path.iterdir()]

    with start_cluster(workers=1) as (address, _, client):
        for ending in (None, signal.SIGHUP, signal.SIGKILL):
            (tmp_path / "scratch" / "blocks").mkdir(parents=True)
            command = [sys.executable, "-c", CLIENT, address, tmp_path / "scratch"]
            with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
                process.stdout.readline()
                assert all(left())
                if ending:
                    process.send_signal(ending)
            assert eventually(lambda: not any(left()))


def identity_of_the_data(data, job, threads):
    return psutil.Process().pid, id(data)


def test_a_local_cluster_has_the_data_once_a_worker_and_serves_no_pages(small):
    import http.client

    def listening():
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        return {
            link.laddr
            for one in processes
            if one.status() != "zombie"
            for link in one.net_connections()
            if link.status == "LISTEN"
        }

    before = listening()
    with cluster.runner(small, "local") as run:
        copies = {copy for _, copy in run(identity_of_the_data, range(12))}
        assert len(copies) == len({pid for pid, _ in copies})
        assert {address.ip for address in listening() - before} == {"127.0.0.1"}
        for address in listening() - before:
            with pytest.raises((OSError, http.client.HTTPException)):
                (link := http.client.HTTPConnection(*address, timeout=0.5)).request("GET", "/health")
                link.getresponse()


def test_without_a_scheduler_or_the_extra_the_message_says_what_to_do(small, monkeypatch):
    import socket

    monkeypatch.setattr(dask_cluster, "CONNECT_SECONDS", 0.5)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(fs.ClusterError, match="dask scheduler"):
            fs.tune(small, "funk", cluster=f"tcp://127.0.0.1:{reserved.getsockname()[1]}")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(fs.ClusterError, match=r"pip install '\.\[cluster\]'"):
        fs.tune(small, "funk", cluster="local")

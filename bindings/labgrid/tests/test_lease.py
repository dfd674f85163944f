# SPDX-License-Identifier: MIT
"""Only the holder of a place can use its board, until the release."""

import ctypes
import json
import os
import re
import shutil
import signal
import socket
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from conftest import BUILD, opens, until
from weir_labgrid.identity import read_identity, unseal

libweir = ctypes.CDLL(BUILD / ".libs/libweir.so")


@contextmanager
def session(board, monkeypatch):
    """Opens the board, and gives a function that says whether it still answers."""
    monkeypatch.setenv("WEIR_KEY", board["key"])
    device, buffer = ctypes.c_void_p(), ctypes.c_void_p()
    assert libweir.weir_device_open(board["device"].encode(), ctypes.byref(device)) == 0

    def answers():
        status = libweir.weir_buffer_create(device, ctypes.c_uint64(4), 0, ctypes.byref(buffer))
        libweir.weir_buffer_unref(buffer)
        return status == 0

    yield answers
    libweir.weir_device_unref(device)


def hold(lab, user, tag, *options):
    return lab.spawn(user, "weir-farm", "hold", "--tag", tag, *options)


def boards(process):
    return json.loads(process.stdout.readline())["boards"]


def test_a_lease_passes_from_one_user_to_the_next(lab, monkeypatch, tmp_path):
    with hold(lab, "alice", "name=one") as alice:
        (first,) = boards(alice)
        kept = shutil.copy(first["key"], tmp_path)
        with hold(lab, "bob", "name=one") as bob, session(first, monkeypatch) as answers:
            assert "waiting for a place" in bob.stderr.readline()
            assert answers()

            # All that is published holds no key, and nothing that bob can unseal.
            published = lab.run("bob", "labgrid-client", "-vv", "resources").stdout
            published += lab.run("bob", "labgrid-client", "-p", "one", "show").stdout
            sealed = " ".join(re.findall("[0-9a-f]{64,}", published))
            assert unseal(sealed, read_identity(lab.folder / "alice")) == Path(kept).read_text()
            assert unseal(sealed, read_identity(lab.folder / "bob")) is None
            assert Path(kept).read_text().split()[1] not in published

            alice.communicate()
            assert not answers()
            assert not Path(first["key"]).exists()
            (second,) = boards(bob)
            assert opens(second["device"], second["key"])
            assert not opens(second["device"], kept)
    assert (alice.returncode, bob.returncode) == (0, 0)


def test_a_place_that_labgrid_client_acquired(lab):
    command = "weir-farm", "run", "--place=two", "--", "sh", "-c", 'weir info -d "$WEIR_DEVICE"'
    assert "is not acquired" in lab.run("alice", *command).stderr
    assert lab.run("alice", "labgrid-client", "-p", "two", "acquire").returncode == 0
    assert "llvmpipe" in lab.run("alice", *command).stdout
    assert "acquired by alice" in lab.run("bob", *command).stderr
    # labgrid takes any name for true.
    refused = lab.run("alice", *command, identity="bob")
    assert refused.returncode == 1
    assert "is not the identity" in refused.stderr
    lab.run("alice", "labgrid-client", "-p", "two", "allow", f"{socket.gethostname()}/bob")
    assert "is not the identity" in lab.run("bob", *command).stderr
    assert lab.holders() == {"two": "alice"}
    assert lab.run("alice", "labgrid-client", "-p", "two", "release").returncode == 0


def test_the_driver_in_an_environment(lab, tmp_path):
    target = {"resources": {"RemotePlace": {"name": "one"}}, "drivers": {"WeirDriver": {}}}
    file = tmp_path / "env.yaml"
    file.write_text(json.dumps({"imports": ["weir_labgrid"], "targets": {"main": target}}))
    program = f"""if True:
        import labgrid, os, subprocess
        driver = labgrid.Environment({str(file)!r}).get_target().get_driver("WeirDriver")
        command = ["weir", "info", "-d", driver.device]
        subprocess.run(command, env=os.environ | driver.environment, check=True)
        print(driver.target.export())
    """
    assert lab.run("bob", "labgrid-client", "-p", "one", "acquire").returncode == 0
    done = lab.run("bob", sys.executable, "-c", program)
    assert lab.run("bob", "labgrid-client", "-p", "one", "release").returncode == 0
    assert "llvmpipe" in done.stdout
    assert "'LG__WEIRDRIVER_DEVICE': 'tcp://127.0.0.1:" in done.stdout


def test_a_kick_ends_the_session_and_the_next_hold_is_spared(lab, monkeypatch):
    with hold(lab, "alice", "name=one") as alice, session(*boards(alice), monkeypatch) as answers:
        assert lab.run("bob", "labgrid-client", "-p", "one", "release", "--kick").returncode == 0
        assert not answers()
        assert "one has been released by someone else" in alice.stderr.readline()
        until(lab.idle)
        with hold(lab, "alice", "name=one") as again:
            (board,) = boards(again)
            alice.communicate()
            assert opens(board["device"], board["key"])


def test_a_user_who_is_not_listed_is_told_so(lab):
    done = lab.run("carol", "weir-farm", "run", "--tag=gpu=soft", "--", "true")
    assert done.returncode == 1
    assert done.stderr.count("'carol' is not in users") == 2


def test_run_gives_the_status_of_its_command(lab):
    command = "sh", "-c", 'weir info -d "$WEIR_DEVICE" && exit 7'
    assert lab.run("alice", "weir-farm", "run", "--tag=gpu=soft", "--", *command).returncode == 7


def test_a_signal_releases_a_place_or_leaves_the_queue(lab):
    command = "weir-farm", "run", "--tag=name=one", "--", "sh", "-c", "echo; exec sleep 100"
    with lab.spawn("alice", *command) as alice:
        assert alice.stdout.readline()
        with lab.spawn("bob", *command) as bob:
            assert "waiting for a place" in bob.stderr.readline()
            bob.send_signal(signal.SIGQUIT)
        assert len(lab.reservations()) == 1
        alice.send_signal(signal.SIGINT)
    assert (alice.returncode, bob.returncode) == (128 + signal.SIGINT, 128 + signal.SIGQUIT)


def test_a_daemon_ends_with_its_exporter_and_a_dead_board_is_passed_over(lab, monkeypatch):
    lab.add_board("mortal", "soft")
    with (
        hold(lab, "alice", "name=mortal") as alice,
        session(*boards(alice), monkeypatch) as answers,
    ):
        lab.exporters["mortal"].kill()
        until(lambda: not answers())
    with hold(lab, "alice", "gpu=soft", "--boards=9") as alice:
        assert {board["place"] for board in boards(alice)} == {"one", "two"}
        assert lab.holders() == {"one": "alice", "two": "alice"}
        assert "mortal is passed over" in alice.communicate()[1]
    lab.remove_place("mortal")


def test_a_daemon_that_dies_is_replaced(lab):
    exporter = lab.exporters["one"].pid
    children = Path(f"/proc/{exporter}/task/{exporter}/children")
    command = "weir-farm", "run", "--place=one", "--", "sh", "-c", 'weir info -d "$WEIR_DEVICE"'
    with hold(lab, "alice", "name=one") as alice:
        boards(alice)
        (daemon,) = children.read_text().split()
        os.kill(int(daemon), signal.SIGKILL)
        until(lambda: set(children.read_text().split()) - {daemon})
        until(lambda: lab.run("alice", *command).returncode == 0)
    assert not children.read_text()


def test_a_daemon_that_cannot_start_says_why(lab):
    lab.add_board("faulty", "faulty", arguments=["--max-clients=0"])
    done = lab.run("alice", "weir-farm", "run", "--tag=gpu=faulty", "--", "true")
    assert done.returncode == 1
    assert "--max-clients takes a number" in done.stderr


def test_tags_that_no_place_has(lab):
    done = lab.run("alice", "weir-farm", "run", "--tag=gpu=none", "--", "true")
    assert (done.returncode, done.stderr) == (1, "weir-farm: no place has gpu=none\n")


def test_a_coordinator_that_does_not_answer(lab, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setattr(lab, "address", f"127.0.0.1:{deaf.getsockname()[1]}")
        done = lab.run("alice", "weir-farm", "run", "--tag=gpu=soft", "--", "true")
    assert done.returncode == 1
    assert f"no coordinator answers at {lab.address}" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("settings", "message"),
    [({}, "users"), ({"users": "env.yaml"}, "env.yaml:1: after the name")],
)
def test_wrong_settings_stop_the_exporter(lab, tmp_path, monkeypatch, settings, message):
    monkeypatch.chdir(tmp_path)
    Path("env.yaml").write_text(json.dumps({"gpu": {"WeirDevice": settings}}))
    done = lab.run("alice", "weir-exporter", "--name=wrong", "./env.yaml")
    assert done.returncode == 1
    assert re.search(f"weir-exporter: WeirDevice: .*{message}", done.stderr)


def test_an_identity_is_made_once_and_kept_private(lab):
    first, second = (lab.run("dave", "weir-farm", "identity").stdout for _ in range(2))
    assert first == second
    assert first.startswith("dave weir-user-1 ")
    (lab.folder / "dave").chmod(0o644)
    assert "chmod 600" in lab.run("dave", "weir-farm", "identity").stderr

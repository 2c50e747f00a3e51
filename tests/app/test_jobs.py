"""Jobs on worker threads."""

import threading
from contextlib import suppress

from factorscope_tui.workbench import jobs


def test_a_job_pauses_on_an_epoch_that_it_has_shown(monkeypatch):
    monkeypatch.setattr(jobs, "monotonic", lambda: 100.0)  # epochs so quick that only the first is due a report
    job, reached = jobs.Job("", print, lambda change, _urgent: change()), []

    def train():
        with suppress(jobs.Cancelled):
            for epoch in range(1, 10):
                job.report(f"epoch {epoch}", epoch / 10)
                reached.append(epoch)
                if epoch == 2:
                    job.control(steps=0)
                job.wait_between_epochs(0)

    waiting, wait = threading.Event(), job._signal.wait
    monkeypatch.setattr(job._signal, "wait", lambda *timeout: (waiting.set(), wait(*timeout)))
    threading.Thread(target=train, daemon=True).start()
    assert waiting.wait(60)
    assert job.doing == f"epoch {reached[-1]}"
    job.control(cancelled=True)

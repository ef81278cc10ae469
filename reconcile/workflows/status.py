"""How far a run is."""

import time
from pathlib import Path

from reconcile.store.progress import clock_time, read_progress


def run_status(folder: Path | str) -> list[dict[str, str]]:
    """A row for the main job, and one for each shard that has started."""
    return [
        {
            "job": job.job,
            "state": job.state,
            "stage": job.stage,
            "done": f"{job.share_done:.0%}",
            "time_left": clock_time(job.seconds_left) if job.state == "running" else "",
            "ranks": str(job.ranks),
            "updated": time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(job.updated)),
        }
        for job in read_progress(Path(folder))
    ]

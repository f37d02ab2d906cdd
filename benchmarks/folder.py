"""Post a stream to `serve --data`, kill the server three times, and grade it beside a replay.

python -m benchmarks.folder EVENTS.jsonl TRUTH.csv    # the truth has review_id, fake and reported
"""

import argparse
import signal
import threading
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import polars as pl

from benchmarks.service_rig import Serve, until
from shillwatch.models.schema.frames import event_objects
from shillwatch.models.schema.ids import review_keys
from shillwatch.models.state.rows import State
from shillwatch.models.state.store import Store
from shillwatch.replay.metrics import Ranking
from shillwatch.replay.reading import ReadOptions, read_inputs
from shillwatch.replay.runner import Replay
from shillwatch.stream_app.folder.store import FolderStore
from shillwatch.stream_app.settings import Settings

_BATCH = 20
_KILLS = 3


def post_through_kills(settings: Settings, events: pl.DataFrame) -> int:
    """Return how many answered reviews were missing after a kill. It ends with a sweep."""
    waiting, answered, lost = list(event_objects(events)), 0, 0
    for run in range(1, _KILLS + 2):
        serve = Serve(settings).ready()
        kill = threading.Timer(0.05, serve.signal_all, [signal.SIGKILL])  # during a later request
        kill_at = len(waiting) * run // (_KILLS + 1) // _BATCH * _BATCH
        with closing(FolderStore(settings.data)) as store:
            keys = review_keys(events[:answered].filter(type="review")["review_id"])
            lost += int((store.rows("reviews", keys)["state"] != State.POSTED).sum())
        with suppress(httpx.TransportError):
            while answered < len(waiting):
                if answered == kill_at and run <= _KILLS:
                    kill.start()
                batch = waiting[answered : answered + _BATCH]
                serve.http.post("/v1/events", json=batch).raise_for_status()
                answered += len(batch)
    sweeps, reviews = len(serve.lines("Swept")), (events["type"] == "review").sum()
    until(lambda: any(line["reviews"] == reviews for line in serve.lines("Swept")[sweeps:]))
    serve.stop()
    return lost


def hidden_ap(store: Store, truth: pl.DataFrame) -> float:
    hidden = truth[len(truth) // 2 :].filter(pl.col("reported") == 0)
    scores = store.rows("reviews", review_keys(hidden["review_id"]))["verdict"]["score"]
    return Ranking(hidden["fake"].to_numpy() > 0, scores).average_precision()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("events")
    parser.add_argument("truth")
    arguments = parser.parse_args()
    events = read_inputs([arguments.events], ReadOptions()).events
    truth = pl.read_csv(arguments.truth, schema_overrides={"review_id": pl.String})
    with TemporaryDirectory() as folder:
        settings = Settings(_env_file=None, data=Path(folder, "data"))
        print("| Measure | Result |\n| --- | --- |")
        print(f"| Answered and lost | {post_through_kills(settings, events)} |")
        with closing(FolderStore(settings.data)) as store:
            print(f"| Hidden AP, served | {hidden_ap(store, truth):.3f} |")
    replay = Replay()
    replay.feed(events)
    replay.sweep()
    print(f"| Hidden AP, replayed | {hidden_ap(replay.store, truth):.3f} |")


if __name__ == "__main__":
    main()

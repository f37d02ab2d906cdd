"""Times a signed-in moderator's pages and decisions, on simulated reviews in a throwaway Redis.

python -m benchmarks.console [--reviews 1000000] [--decisions 100000]
"""

import argparse
import html
import re
import time
from functools import partial
from pathlib import Path

import httpx

from benchmarks.http import GATEWAY, LOADS, addresses, in_redis, row, serving, stored_reviews
from shillwatch.models.detector import Detector
from shillwatch.models.schema.events import Label
from shillwatch.models.schema.frames import event_frame
from shillwatch.models.schema.messages import DecisionRecord, ShownReview
from shillwatch.models.state.memory_store import MemoryStore


def add_decisions(store: MemoryStore, count: int) -> None:
    """Each is an act of its own, with its text."""
    content = store.content(store.tables["reviews"].all["key"][:count])
    labels = [
        Label(
            review_id=id_,
            label="genuine",
            source="analyst",
            actor=f"Moderator {number % 20}",
            time=time.time(),
            decision_record=DecisionRecord(evidence=ShownReview(text=text, score=0.5)),
        )
        for number, (id_, text) in enumerate(content.select("review_id", "text").iter_rows())
    ]
    Detector(store).process(event_frame(store.schema, labels, None))


def timed(send: partial[httpx.Response]) -> tuple[str, float]:
    start = time.perf_counter()
    return send().raise_for_status().text, time.perf_counter() - start


def time_decision(client: httpx.Client, address: str) -> None:
    """From the press of the button to the end of the next page."""
    deciding, undoing = [], []
    for _ in range(LOADS):
        decision = re.findall(r'value="(fake [^"]+)"', client.get(address).text)[0]
        form = {"decision": html.unescape(decision), "back": address}
        page, seconds = timed(partial(client.post, "/decide", data=form))
        deciding.append(seconds)
        form = {"act": re.findall(r'name="act" value="(\w+)"', page)[0], "back": address}
        undoing.append(timed(partial(client.post, "/undo", data=form))[1])
    what = (re.findall(r"([\d,]+ reviews) marked", page) or ["one review"])[0]
    row(f"Deciding on {what}", deciding, (0.5, 1))
    row("Undoing that", undoing, (0.5, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--reviews", type=int, default=1_000_000, help="how many are stored")
    parser.add_argument("--decisions", type=int, default=100_000, help="how many have been made")
    parser.add_argument("--cache", type=Path, help="keep the stored reviews here for the next run")
    options = parser.parse_args()
    store = stored_reviews(options.reviews, options.cache)
    pages = {name: path for name, path in addresses(store).items() if not name.startswith("API")}
    add_decisions(store, options.decisions)
    with in_redis(store) as servers, serving(*servers) as port:
        del store
        url = f"http://127.0.0.1:{port}"
        with httpx.Client(
            base_url=url, follow_redirects=True, timeout=60, trust_env=False
        ) as client:
            client.post("/sign-in", data={"name": "Timed"})
            print("| Request | Median, ms | Slowest, ms |\n| --- | ---: | ---: |")
            for name, path in pages.items():
                row(name, [timed(partial(client.get, path))[1] for _ in range(LOADS)], (0.5, 1))
            for address in ("/?kind=review", f"/ip?id={GATEWAY}"):
                time_decision(client, address)


if __name__ == "__main__":
    main()

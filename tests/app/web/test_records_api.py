import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from mattazza_app.table.errors import TableError
from mattazza_app.web import coaching, guard, uploads
from mattazza_env import Game, Record, review
from recording import played
from serving import Visitor, refused


def twelve_matches():
    texts = [Record.from_game(played(6, seed=seed)).to_text() for seed in range(12)]
    texts[10] = texts[10].replace("Rules: default", "Rules: poker")
    return texts


def test_a_bad_match_blocks_no_other_and_each_says_where_it_is_in_its_file(visitor):
    texts = twelve_matches()
    upload = visitor.upload("".join(texts), match=3).json()
    file = visitor.read(f"records/{upload['id']}")["file"]
    assert (upload["matches"], file["match"], file["matches"]) == (12, 3, 12)
    for number in (3, 12):
        assert visitor.get(f"/api/records/{file['id']}-{number}/text").text == texts[number - 1]
    bad = visitor.get(f"/api/records/{file['id']}-11")
    assert f"line {''.join(texts[:10]).count(chr(10)) + 2}:" in refused(bad, 400)
    assert bad.json()["file"] == file | {"match": 11}
    assert "the file has 12" in refused(visitor.get(f"/api/records/{file['id']}-13"), 400)
    assert visitor.upload("".join(texts), match=11).json()["file"]["matches"] == 12
    assert visitor.read(f"records/{visitor.start()['id']}")["file"] is None


def test_only_a_record_file_may_be_large(visitor, monkeypatch):
    text = Record.from_game(played(6)).to_text().encode()
    padded = text + (b"#" * 999 + b"\n") * 1100
    assert visitor.upload(padded).is_success
    assert "at most 1,000,000 bytes" in refused(visitor.post("/api/tables", content=padded), 413)
    monkeypatch.setattr(guard, "UPLOAD_BYTES", len(padded) - 1)
    assert f"at most {len(padded) - 1:,} bytes" in refused(visitor.upload(padded), 413)
    assert refused(visitor.upload(iter([padded[:9], padded[9:]])), 413)  # with no Content-Length


@pytest.mark.parametrize(
    ("limit", "message"), [("MOST_LINES", "1 lines"), ("MOST_MATCHES", "1 matches"), ("MAX_ROUNDS", "has 2 rounds")]
)
def test_an_upload_is_limited_in_length(visitor, monkeypatch, limit, message):
    monkeypatch.setattr(uploads, limit, 1)
    assert message in refused(visitor.upload(Record.from_game(played(50)).to_text() * 2), 400)


@pytest.mark.parametrize(("size", "kept"), [(1_000, uploads.UPLOADS), (10_000, 3)])
def test_the_oldest_uploads_make_way_and_sooner_if_they_are_large(tmp_path, monkeypatch, size, kept):
    monkeypatch.setattr(uploads, "KEPT_BYTES", 32_000)
    visitor, text = Visitor(tmp_path), Record.from_game(played(6)).to_text().ljust(size, "#")
    first, second, *_ = [visitor.upload(text).json()["id"] for _ in range(kept + 1)]
    assert "open the file again" in refused(visitor.get(f"/api/records/{first}"), 404)
    assert visitor.read(f"records/{second}")


@pytest.mark.parametrize(("tag", "near"), [("2", 2), ("0", 0), ("7", 0), ("west", 0)])
def test_a_record_is_seen_from_the_player_that_was_measured(visitor, tag, near):
    text = Record.from_game(played(6), tags={"measured": tag}).to_text()
    assert visitor.read(f"records/{visitor.upload(text).json()['id']}")["near"] == near


def test_a_review_tells_its_progress_and_one_that_failed_can_be_asked_for_again(visitor, monkeypatch):
    released, failures = threading.Event(), [TableError("it broke")]

    def slow_review(record, seat, judge, progress):
        progress(1, 4)
        assert released.wait(60)
        if failures:
            raise failures.pop()
        return review(Game(seed=0), seat)

    monkeypatch.setattr(coaching, "review", slow_review)
    id = visitor.start()["id"]
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(visitor.get, f"/api/records/{id}/review?seat=0")
        while not (done := visitor.read(f"records/{id}/review/progress?seat=0")["done"]) and not answer.done():
            time.sleep(0.01)
        released.set()
    assert (done, refused(answer.result(), 400)) == (0.25, "it broke")
    assert visitor.read(f"records/{id}/review?seat=0")["seat"] == 0

import numpy as np
from making import RATE, drop, speech, wav
from running import ask, run

from zrstream.index import Archive, Clip

# A word in another tape, and its middle in the tape that is on each channel.
WORDS = {"channel 1": (2, "tape11.opus", 13.82, 14.52, 17.0), "channel 2": (4, "tape05.opus", 29.08, 29.94, 20.7)}


def test_each_programme_of_a_half_track_tape_is_found_named_and_played(inbox, tmp_path):
    drop(inbox, 5, 11)
    (inbox / "half-track.wav").write_bytes(wav(np.column_stack([speech(n)[: 30 * RATE] for n in (2, 4)])))
    run("index", inbox, "--store", store := tmp_path / "store")
    for channel, (number, other, start, end, middle) in WORDS.items():
        hits = ask("search", store, other, "--start", start, "--end", end)["hits"]
        (hit,) = (hit for hit in hits if hit["file"] == "half-track.wav" and hit["start"] < middle < hit["end"])
        assert hit["channel"] == channel
        with Archive(store, inbox) as archive:
            (heard,) = archive.listen([Clip(hit["file"], hit["start"], hit["end"], 0, "", channel)]).values()
        said = speech(number)[round(hit["start"] * RATE) : round(hit["end"] * RATE)]
        assert np.correlate(heard.samples, said).max() > 0.7 * np.linalg.norm(said) * np.linalg.norm(heard.samples)

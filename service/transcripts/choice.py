"""Which tiers hold what was said, and not its translation, glosses or notes."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

from zrstream.errors import UsageError
from zrstream.service.transcripts.transcript import Line, Tier

# Words in the names and types of tiers, without accents: those of Toolbox, FLEx, SayMore, DoReCo and the aligners.
_TEXT_CODES = re.compile(r"tx|xv|txt|trs|ort(h|h?o\w*)?|ipus?")
_TEXT = re.compile(r"text[eo]?|trans[ck]ri\w*|utt(erances?)?|sentences?|[fp]h?rases?")  # only alone: "Swahili text"
_WORDS = re.compile(r"words?|wd|mots?|palabras?|palavras?|tokens?")
_OTHER = re.compile(
    r"f[tn][a-z]?|free|lit(eral)?|transl\w*|trad(u\w*)?|ubersetzung\w*|terjemahan|перевод"
    r"|g[eln]|gls|glos\w*|mb|morph\w*|ps|pos|msa|cf|hn|lemmas?|punct"
    r"|nt|not[ea]s?|comm?ent\w*|kommentar\w*|remar[kq]\w*|ref|rf|x[en]|id|segnum|title|paragraph"
    r"|ph|phones?|phonemes?|mau|kan|syll\w*|tones?|gestures?|gaze|events?|noises?|silences|speakers?|participants?|language"
    r"|topics?|terms|draft|zrstream"
)
_LANGUAGES = re.compile(  # those that translations are usually in
    r"en(g(lish)?)?|anglais|ingles|fr[ae]?|french|francais|es|spa(nish)?|espanol|castellano|portugues[e]?|german"
    r"|deutsch|russian|русскии|indonesian?|mandarin|chinese"
)
_INITIALS = re.compile(r"(?<![^\W_])[A-Z]{2,3}(?![^\W_])")  # MB may be a speaker, where mb is morphemes
_SPEAKER = re.compile(r"@.*|\bspeaker[ _-]?\w+", re.IGNORECASE)
PARALLEL = 0.5  # two tiers that share more of the shorter one's time are about the same speech
SAMPLE_CHARACTERS = 60
MAX_LISTED = 40


def choose(path: Path, tiers: list[Tier], asked: Sequence[str]) -> list[Tier]:
    """A tier is asked for by its name, by that without its speaker, or by its type."""
    if not (written := [tier for tier in tiers if tier.lines]):
        lack = "its text has no times" if any(tier.untimed for tier in tiers) else "it holds no text"
        raise UsageError(f"{path} has nothing to learn from: {lack}")
    if not written[0].name:
        return written
    if not asked:
        chosen, fault = _obvious(written), "it is not clear which tier holds what was said"
    else:
        chosen = [tier for tier in written if any(tier in _named(tiers, name) for name in asked)]
        fault = f"no tier named {' or '.join(asked)} holds text"
    if not chosen:
        listed = [f"\n  {tier.name} ({len(tier.lines)}): {_sample(tier)}" for tier in written[:MAX_LISTED]]
        rest = f"\n  and {len(written) - MAX_LISTED} more" * (len(written) > MAX_LISTED)
        raise UsageError(f"{path}: {fault}. Give one or more of these with --tier NAME:{''.join(listed)}{rest}")
    return chosen


def _named(tiers: list[Tier], name: str) -> list[Tier]:
    exact, key = [tier for tier in tiers if tier.name == name], _folded(name)
    alike = [tier for tier in tiers if key in (_folded(tier.name), _role(tier))]
    return exact or alike or [tier for tier in tiers if key == _folded(tier.kind)]


def _obvious(tiers: list[Tier]) -> list[Tier]:
    """Those of the best rank, unless one may be a translation: by its name, or as it runs beside another."""
    ranks = defaultdict(list)
    for tier in tiers:
        if (rank := _rank(tier)) is not None:
            ranks[rank].append(tier)
    best = ranks[min(ranks)] if ranks else []
    foreign = 0 not in ranks and any(_LANGUAGES.fullmatch(word) for tier in best for word in _words(_role(tier)))
    return [] if foreign or any(_rivals(*pair) for pair in combinations(best, 2)) else best


def _rank(tier: Tier) -> int | None:
    """0 if its name says that it is the text, 1 if it says nothing, 2 for single words; None for anything else."""
    name, kind = _words(_role(tier)), _words(_folded(tier.kind))
    initials = {each.lower() for each in _INITIALS.findall(tier.name)}
    if any(_OTHER.fullmatch(word) for word in name if word not in initials) or _is_numbering(tier.lines):
        return None
    if any(map(_WORDS.fullmatch, name)):
        return 2
    if any(map(_TEXT_CODES.fullmatch, name)) or (name and all(map(_TEXT.fullmatch, name))):
        return 0
    # A type such as "text" or "utterance" is often shared with the translation, so it only rules tiers out.
    return None if any(map(_OTHER.fullmatch, kind)) else 2 if any(map(_WORDS.fullmatch, kind)) else 1


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text)


def _role(tier: Tier) -> str:
    """`tx` of `tx@Ana`, and `phrase-txt` of `Ana_phrase-txt`."""
    name = _folded(_SPEAKER.sub("", tier.name))
    if tier.speaker:
        name = re.sub(rf"(?<![^\W_]){re.escape(_folded(tier.speaker))}(?![^\W_])", "", name)
    return name.strip(" _-")


def _folded(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.strip().casefold()))


def _is_numbering(lines: list[Line]) -> bool:
    """Whether the lines differ only in their digits, as references do, or have no letters."""
    stems = {re.sub(r"[\W\d_]", "", line.text) for line in lines}
    return stems == {""} or (len(stems) == 1 < len(lines) and all(re.search(r"\d", line.text) for line in lines))


def _rivals(first: Tier, second: Tier) -> bool:
    if _role(first) == _role(second) and first.speaker != second.speaker:
        return False
    shared, n = 0.0, 0
    for line in first.lines:
        while n < len(second.lines) and (second.lines[n].file, second.lines[n].end) <= (line.file, line.start):
            n += 1
        for other in map(second.lines.__getitem__, range(n, len(second.lines))):
            if (other.file, other.start) >= (line.file, line.end):
                break
            shared += max(0.0, min(line.end, other.end) - max(line.start, other.start))
    return shared > PARALLEL * min(sum(line.end - line.start for line in tier.lines) for tier in (first, second))


def _sample(tier: Tier) -> str:
    text = " | ".join(line.text for line in tier.lines[:SAMPLE_CHARACTERS])
    return text if len(text) <= SAMPLE_CHARACTERS else text[:SAMPLE_CHARACTERS].rstrip() + "…"

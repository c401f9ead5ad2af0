from datetime import date


def test_the_halves_of_a_topic_lie_closest_and_all_speech_has_its_day(archive):
    before = {topic.id for topic in archive.topics()}
    archive.split(whole := min(before))
    spots = {spot.topic: spot for spot in archive.browser.topic_map()}
    (new,) = (spots[number] for number in spots.keys() - before)
    nearest = min((spots[number] for number in before), key=lambda spot: (spot.x - new.x) ** 2 + (spot.y - new.y) ** 2)
    assert new.near[0] == nearest.topic == whole
    grown = {each.topic: each.minutes for each in archive.since(date.min)}
    assert all(abs(sum(spot.minutes.values()) - grown[number]) < 0.1 for number, spot in spots.items())


def test_an_empty_archive_has_no_map(empty):
    assert empty.browser.topic_map() == [] and empty.browser.shelf() == (0, [])

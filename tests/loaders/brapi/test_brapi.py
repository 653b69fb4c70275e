import copy
import gzip
import json
import random
import threading
from collections import Counter

import pytest

from tests.loaders.brapi.server import COLOUR, HEIGHT, Api, observe, programme, unit
from tests.support import Notes, cli, folder_state, real, write
from warehouse import InputError
from warehouse.commands.ingest import ingest
from warehouse.loaders.brapi import pull, session, snapshots
from warehouse.schema.server import Server
from warehouse.store.project import read_project

TOKEN = "s3cret-of-this-test"


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("BRAPI_TOKEN", TOKEN)
    started = []
    yield lambda lists: started.append(Api(lists)) or started[-1]
    for api in started:
        api.shutdown()
        api.server_close()


@pytest.fixture
def api(serve):
    return serve(programme())


@pytest.fixture
def waits(monkeypatch):
    asked = []
    monkeypatch.setattr(session, "sleep", asked.append)
    return asked


@pytest.fixture
def fetch(api, tmp_path, waits):
    """Pull into tmp_path, and return the failures as text."""

    def fetch(**options):
        server = Server(**{"brapi": api.url, "name": "test", "retries": 0} | options)
        return "\n".join(map(str, pull(server, tmp_path, fetch.notes)))

    fetch.notes = Notes()
    return fetch


def rows(folder, study="1"):
    return snapshots.read(folder / "studies" / snapshots.file_name(study))


def source(api, more=""):
    return f'[ingest]\nsettle_seconds = 0\n[[sources]]\nbrapi = "{api.url}"\nname = "base"\n{more}'


def ingested(wh):
    outcomes = ingest(wh.path, False, wh.notes)
    assert {outcome.outcome for outcome in outcomes} <= {"loaded", "replaced", "unchanged"}, wh.notes.text
    return [outcome.source for outcome in outcomes if outcome.outcome != "unchanged"]


def test_snapshots_do_not_depend_on_order_or_page_size(api, fetch, tmp_path):
    assert fetch() == ""
    assert [row["value"] for row in rows(tmp_path)] == [str(n) for n in range(100, 125)]
    before, written = folder_state(tmp_path), (tmp_path / "studies/1.csv").stat().st_ino
    for seed in range(4):
        generator = random.Random(seed)
        for records in api.lists.values():
            generator.shuffle(records)
        api.largest_page = generator.randint(5, 30)
        assert fetch(page_size=generator.randint(5, 30)) == ""
    assert (folder_state(tmp_path), (tmp_path / "studies/1.csv").stat().st_ino) == (before, written)
    assert fetch.notes.text == ""


@pytest.mark.parametrize("totals", [(10, 20, 25, 25), (25, 35, 45, 55), (0, 0, 0, 0), (10, 10, 10, 10)])
@pytest.mark.parametrize("past_the_end", ["empty", "last page again", "refused"])
def test_paging_ends_with_every_row_once(api, fetch, tmp_path, totals, past_the_end):
    def fault(endpoint, query):
        if endpoint == "observations":
            page = int(query["page"])
            if page == 3 and past_the_end == "refused":
                return 400, b"no such page"
            return api.page(
                endpoint, query | {"page": page if past_the_end == "empty" else min(page, 2)}, totals[page]
            )
        return None

    api.fault = fault
    assert fetch(page_size=10, studies=("1",)) == ""
    assert [row["value"] for row in rows(tmp_path)] == [str(n) for n in range(100, 125)]
    assert ("25 records" in fetch.notes.of("brapi_total")) == any(totals)


def _empty(total):
    return 200, {"metadata": {"pagination": {"totalCount": total}}, "result": {"data": []}}


ERROR = {
    "metadata": {"status": [{"messageType": "ERROR", "message": f"bad {TOKEN}"}]},
    "result": {"data": []},
}


@pytest.mark.parametrize(
    ("endpoint", "page", "reply", "message"),
    [
        ("observations", "1", (500, b"oops"), "answered 500"),
        ("observations", "1", (404, b""), "answered 404"),
        ("observations", "1", _empty(25), "gave 10 of its 25 records"),
        ("observations", "0", _empty(0), "0 observations, where it had 25"),
        ("observations", "0", (200, b"<html>Log in"), "did not answer with JSON"),
        ("observations", "0", (200, {"result": None}), "did not answer with a BrAPI list"),
        ("observations", "0", (200, b"{", ("Content-Length", 99)), "failed"),
        ("observations", "0", (200, ERROR), "bad [hidden]"),
        ("observations", "0", (401, ERROR), "token in BRAPI_TOKEN"),
        ("observationunits", "0", _empty(0), "lacks 25 observed units"),
        ("observationunits", "0", (404, b""), "no longer gives any replicate"),
    ],
)
def test_a_failed_study_keeps_its_snapshot_and_stops_no_other(
    api, fetch, tmp_path, endpoint, page, reply, message
):
    fetch()
    before = rows(tmp_path)
    for observation in api.lists["observations"]:
        observation["value"] = "1"
    api.fault = lambda e, query: (e, query.get("studyDbId"), query["page"]) == (endpoint, "1", page) and reply
    failures = fetch(page_size=10, token_env="BRAPI_TOKEN")
    assert failures.startswith("BrAPI source test: study Study 1: ")
    assert message in failures
    assert TOKEN not in failures + fetch.notes.text
    assert rows(tmp_path) == before
    assert {row["value"] for row in rows(tmp_path, "2")} == {"1"}


def test_a_list_that_shrinks_while_it_is_read_is_refused(api, fetch):
    api.fault = lambda e, q: e == "observations" and q["page"] == "1" and api.lists[e].pop(0) and None
    assert "shrank" in fetch(page_size=10, studies=("1",))


def test_lists_that_vanish_lose_nothing(api, fetch, tmp_path):
    fetch()
    before = folder_state(tmp_path)
    del api.lists["germplasm"], api.lists["variables"], api.lists["studies"][0]
    assert fetch() == ""
    assert "1.csv" in fetch.notes.of("brapi_study_gone")
    api.lists["studies"].clear()
    assert "lists no study" in fetch()
    assert "ends in /brapi/v2" in fetch(brapi=api.url + "/wrong")
    assert folder_state(tmp_path) == before


def test_retries_back_off_and_obey_retry_after(api, fetch, waits):
    replies = [
        (503, b""),
        (200, b"cut"),
        (429, b"", ("Retry-After", "30")),
        (502, b"", ("Retry-After", "soon")),
    ]
    api.fault = lambda *_: replies and replies.pop(0)
    assert (fetch(retries=4), waits) == ("", [1, 2, 30, 8])
    for reply in [(401, b""), (429, b"", ("Retry-After", "Fri, 01 Jan 2100 00:00:00 GMT"))]:
        replies.append(reply)
        assert f"answered {reply[0]}" in fetch(retries=4)
    assert len(waits) == 4


def test_a_silent_or_stopped_server(api, fetch, waits):
    over = threading.Event()
    api.fault = lambda *_: over.wait(60) and None
    assert "did not answer within 0.05 s" in fetch(timeout=0.05, retries=1)
    over.set()
    api.shutdown()
    api.server_close()
    assert "cannot be reached" in fetch()
    assert waits == [1]


def test_the_token_stays_with_its_origin(api, serve, fetch, monkeypatch):
    other = serve(programme())
    api.fault = lambda e, query: (
        e == "seasons" and (302, b"", ("Location", f"{other.url}/{e}?page={query['page']}"))
    )
    assert fetch(token_env="BRAPI_TOKEN") == ""
    assert {request[2] for request in api.requests} == {f"Bearer {TOKEN}"}
    assert {request[2] for request in other.requests} == {None}
    assert "ABSENT_TOKEN is not set" in fetch(token_env="ABSENT_TOKEN")
    monkeypatch.setenv("BRAPI_TOKEN", f"{TOKEN}\nx")
    assert TOKEN not in (fetch(token_env="BRAPI_TOKEN") or TOKEN)


@pytest.mark.parametrize(
    "options",
    [
        {"studies": ("2",)},
        {"studies": ("study 2", "Stdy 9")},
        {"programs": ("Programme 2",)},
        {"trials": ("t2",)},
    ],
)
def test_filters(fetch, tmp_path, options):
    assert ("no study 'Stdy 9'" in fetch(**options)) == (len(options.get("studies", ())) == 2)
    assert [path.name for path in tmp_path.glob("studies/*")] == ["2.csv"]


def test_a_server_with_only_units_or_only_observations(api, fetch, tmp_path):
    units, observations = api.lists["observationunits"], api.lists["observations"]
    api.lists = {"observations": observations}
    assert fetch(studies=("1",)) == ""
    nested = [u | {"observations": [o]} for u, o in zip(units, observations, strict=True)]
    api.lists = {"observationunits": nested}
    assert fetch(studies=("2",)) == ""
    assert (len(rows(tmp_path)), [row["colNumber"] for row in rows(tmp_path, "2")]) == (25, list("12345"))


def test_odd_study_ids_give_distinct_plain_file_names():
    names = [snapshots.file_name(key) for key in ("a", "A", "../a", "a/", "a=", ".a", "é" * 300)]
    assert len({name.lower() for name in names}) == len(names)
    assert not any("/" in name or name.startswith(".") or len(name) > 70 for name in names)


def test_the_specifications_examples(api, fetch, tmp_path):
    (plot,) = json.loads(real("brapi/spec_observationunits.json").read_text("utf-8"))["result"]["data"]
    (observation,) = json.loads(real("brapi/spec_observations.json").read_text("utf-8"))["result"]["data"]
    observation |= {key: plot[key] for key in ("observationUnitDbId", "studyDbId")}  # theirs are unrelated
    api.lists = {"observationunits": [plot], "observations": [observation]}
    assert fetch(studies=("9865addc",)) == ""
    assert "|".join(rows(tmp_path, "9865addc")[0].values()).startswith(
        "Purple_Tomato_1|2018|Field Station Alpha||8c67503c|Plot 1|plot|A0000001||Block_12|03|74|test|"
        "fertilizer: low fertilizer|Plant Height in meters|2.3|2018-01-01T14:47:23-0600"
    )


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (f'brapi = "https://me:{TOKEN}@host/brapi/v2"', "no user, password"),
        (f'brapi = "https://host/brapi/v2?access_token={TOKEN}"', "no user, password"),
        (f'brapi = "https://host"\ntoken = "{TOKEN}"', "must not be written"),
        (f'brapi = "https://host"\ntoken_env = "{TOKEN}"', "name of a variable"),
        (f'brapi = "https://host"\npassword = "{TOKEN}"', "must not be written"),
        (f'brapi = "https://host"\nusername_env = "U"\npassword_env = "{TOKEN}"', "name of a variable"),
        ('brapi = "https://host"\npassword_env = "P"', "needs both"),
        (
            'brapi = "https://a"\ntoken_env = "T"\n[[sources]]\nbrapi = "https://b"\ntoken_env = "T"',
            "T would go to two sites",
        ),
        ('brapi = "host/brapi/v2"', "web address"),
        ('brapi = "https://host"\nname = "../store"', "cannot be its name"),
        ('brapi = "https://host"\npagesize = 5', "page_size"),
        ('brapi = "https://host/a"\n[[sources]]\nbrapi = "https://host/b"', "two BrAPI sources"),
    ],
)
def test_wrong_settings(tmp_path, lines, message):
    write(tmp_path / "warehouse.toml", f"[[sources]]\n{lines}")
    with pytest.raises(InputError, match=message) as error:
        read_project(tmp_path)
    assert TOKEN not in str(error.value)


def test_real_wheat_records(serve, new_warehouse):
    lists = {
        name: json.loads(gzip.decompress(real(f"brapi/wheat_dijon_2001_{name}.json.gz").read_bytes()))
        for name in ("observations", "observationunits")
    }
    expected = {
        (o["germplasmName"], o["observationVariableDbId"], float(o["value"].replace(",", ".")))
        for o in lists["observations"]
        if o["value"] != "NA"
    }
    study = {"studyDbId": lists["observations"][0]["studyDbId"]}
    wh = new_warehouse(source(serve(lists | {"studies": [study]}), "page_size = 100"))
    ingested(wh)
    stored = wh.sql("select accession, ontology_id, value from observations join traits using (trait)").rows()
    assert (len(stored), set(stored)) == (1008 - 18, expected)
    assert wh.sql("select trial_name, location, year from trials").rows() == [
        ("BTH_Dijon_2001_TECH", "Dijon", 2001)
    ]


def test_ingest_from_the_command_line(api, new_warehouse):
    wh = new_warehouse(source(api, 'token_env = "BRAPI_TOKEN"\nsynonyms = true'))
    done = cli("-C", wh.path, "ingest", "--json")
    assert done.returncode == 0, done.stderr
    assert TOKEN not in done.stdout + done.stderr
    assert not any(TOKEN.encode() in path.read_bytes() for path in wh.path.rglob("*") if path.is_file())
    query = "select accession, year, rep, block, row, col, is_check from plots where plot = '110'"
    assert wh.sql(query).rows() == [("007", 2023, "3", "3", 3, 1, True)]
    assert wh.sql("select trait, unit, max_value from traits").rows() == [("plant height", "cm", 500)]
    query = "select latitude, longitude, type from passports where accession = 'Mavuno'"
    assert wh.sql(query).rows() == [(7.5, 3.9, "landrace")]
    assert wh.sql("select synonym from synonyms").rows() == [("XR0200, tall",)]

    assert ingested(wh) == []
    api.lists["observations"][0]["value"] = "50"
    del api.lists["observations"][1]
    assert ingested(wh) == ["brapi/base/studies/1.csv"]
    total = sum(range(102, 125)) + 50 + sum(range(200, 205))
    api.fault = lambda *_: (401, b"")
    done = cli("-C", wh.path, "ingest")
    assert (done.returncode, "answered 401" in done.stderr) == (1, True)
    assert wh.sql("select count(*), sum(value) from observations").rows() == [(29, total)]


def test_a_dry_run_names_each_snapshot_once_and_changes_none(api, new_warehouse):
    wh = new_warehouse(source(api))
    loaded = ingested(wh)
    api.lists["observations"][0]["value"] = "50"
    before = folder_state(wh.path)
    expected = dict.fromkeys(loaded, "unchanged") | {"brapi/base/studies/1.csv": "replaced"}
    assert sorted(wh.ingest(dry_run=True).select("source", "outcome").rows()) == sorted(expected.items())
    assert folder_state(wh.path) == before


def test_plants_words_and_repeats(api, new_warehouse):
    lists = api.lists
    plots = lists["observationunits"][25:]
    del lists["observations"][25:]
    plants = [
        unit("2", "a1", "plot200_plant_1", "007", "plant"),
        unit("2", "a2", "plot200_plant_2", "007", "plant"),
        unit("2", "b1", "first", "1E5", "plant", plot="1", rep="1"),
        unit("2", "b2", "second", "1E5", "plant") | {"additionalInfo": {"observationUnitParent": "201"}},
        unit("2", "c1", "one", "Mavuno", "plant", plot="unlisted"),
        unit("2", "c2", "two", "Mavuno", "plant", plot="unlisted"),
    ]
    lists["observationunits"] += [*plants, unit("2", "f", "the field", None, "field")]
    for value, plant in enumerate(lists["observationunits"][30:], 1):
        observe(lists, plant, "1", str(10 * value))
    for plot, variable, value, moment in [
        (2, "1", "dead", None),
        (3, "1", "2", "2023-05-01T10:00:00Z"),
        (3, "1", "4", "2023-07-01T10:00:00Z"),
        (4, "1", "6", None),
        (4, "1", "8", None),
        (4, "2", "red", None),
        (4, "notes", "lodged, 2 plants", None),
    ]:
        observe(lists, plots[plot], variable, value, moment)
    wh = new_warehouse(source(api, "studies = [2]"))
    ingested(wh)
    values = wh.sql("select accession, value from plot_values order by value").rows()
    assert values == [("MARCH1", 3), ("Mavuno", 7), ("007", 15), ("1E5", 35), ("Mavuno", 55)]
    assert wh.sql(
        "select trait, category from observations where category is not null order by 1"
    ).rows() == [(COLOUR, "red"), ("notes", "lodged, 2 plants"), ("plant height (text)", "dead")]
    assert "1 observation " in wh.notes.of("brapi_left_out")


def test_variables_of_one_name_stay_apart(api, fetch, tmp_path):
    api.lists["variables"] = [
        {"observationVariableDbId": key, "observationVariableName": "height"} for key in "13"
    ]
    api.lists["observations"][0]["observationVariableDbId"] = "3"
    fetch()
    names = Counter(row["observationVariableName"] for row in rows(tmp_path))
    assert names == {"height (3)": 1, "height (1)": 24}


def test_a_download_counts_once_and_another_server_apart(api, serve, new_warehouse):
    other = copy.deepcopy(api.lists)
    other["studies"] = [other["studies"][1] | {"studyName": "Elsewhere"}]
    wh = new_warehouse(source(api, f'studies = [2]\n[[sources]]\nbrapi = "{serve(other).url}"'))
    header = (
        "studyYear,studyName,locationName,germplasmName,observationUnitDbId,observationUnitName,replicate"
    )
    plots = "".join(f"2023,Study 2,Ibadan,{n},{k},plot{k},1,{k}\n" for n, k in (("007", 200), ("1E5", 201)))
    wh.load(write(wh.path / "download.csv", f"{header},{HEIGHT}\n{plots}"))
    ingested(wh)
    counts = wh.sql("select trial, count(*) from observations group by all order by all").rows()
    assert counts == [("Elsewhere", 5), ("Study 2", 5)]


def test_plot_ids_do_not_change_with_the_order_of_servers(api, serve, tmp_path):
    urls = {"a": api.url, "b": serve(programme()).url, "c": serve(programme()).url}

    def servers(order):
        sources = (f'[[sources]]\nbrapi = "{urls[name]}"\nname = "{name}"\n' for name in order)
        write(tmp_path / "warehouse.toml", "".join(sources))
        return read_project(tmp_path).servers

    for server in servers("ab"):
        assert pull(server, tmp_path / server.folder, Notes()) == []
    assert [server.id_prefix for server in servers("cba")] == ["c:", "b:", ""]
    assert [server.id_prefix for server in servers("b")] == ["b:"]

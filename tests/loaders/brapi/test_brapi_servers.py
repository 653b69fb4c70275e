"""Pulls from servers that behave as Breedbase and BMS do, with and without a login."""

import random
from urllib.parse import quote_plus

import httpx
import pytest

from tests.loaders.brapi.habits import (
    CLONES,
    NITROGEN,
    PASSWORD,
    PLOTS,
    ROT,
    USER,
    YIELD,
    Bms,
    Breedbase,
    with_yields,
)
from tests.loaders.brapi.test_brapi import ingested, rows, source
from tests.support import Notes, cli, write
from warehouse import InputError
from warehouse.loaders.brapi import pull, session, snapshots, studies
from warehouse.loaders.brapi.credentials import Credentials
from warehouse.schema.server import Server

LOGIN = {"username_env": "BRAPI_USER", "password_env": "BRAPI_PASSWORD"}
MEANS = "select accession, count(*), round(avg(value), 9) from plot_values group by all order by all"
YIELDS = [("Middling", 4, 21.25), ("Rotten", 4, 22.25), ("Sound", 4, 20.25)]


@pytest.fixture
def start(monkeypatch):
    monkeypatch.setenv("BRAPI_USER", USER)
    monkeypatch.setenv("BRAPI_PASSWORD", PASSWORD)
    monkeypatch.setattr(session, "sleep", lambda seconds: None)
    started = []
    yield lambda kind: started.append(kind()) or started[-1]
    for api in started:
        api.shutdown()
        api.server_close()


@pytest.fixture
def fetch(tmp_path):
    def fetch(api, **options):
        server = Server(**{"brapi": api.url, "name": "test"} | options)
        return "\n".join(map(str, pull(server, tmp_path, fetch.notes)))

    fetch.notes = Notes()
    return fetch


def test_zeros_arrive_and_complete_an_earlier_pull_without_them(start, new_warehouse):
    api = start(Breedbase)
    for key, rep, g in PLOTS:
        api.unit(key, CLONES[g], levels={"rep": rep, "plot": key})
        api.observe(key, ROT, [[0, 0, 0, 6], [2, 3, 2, 3], [4, 5, 4, 5]][g][rep - 1])
    api.observe("100", ROT, 9, studyDbId="2")
    wh = new_warehouse(source(api))
    api.fault = lambda endpoint, query: "includeObservations" in query and (501, b"")
    ingested(wh)
    assert wh.sql(MEANS).rows()[-1] == ("Sound", 1, 6)
    api.fault = lambda *_: None
    ingested(wh)
    assert wh.sql(MEANS).rows() == [("Middling", 4, 2.5), ("Rotten", 4, 4.5), ("Sound", 4, 1.5)]
    assert wh.sql("select (select count(*) from plots), count(*) from observations").rows() == [(12, 12)]
    assert ingested(wh) == []


@pytest.mark.parametrize("kind", [Breedbase, Bms])
@pytest.mark.parametrize("seed", range(3))
def test_every_value_arrives_once_at_any_page_size(start, fetch, tmp_path, kind, seed):
    api, generator, expected = start(kind), random.Random(seed), set()
    for key, _, g in PLOTS:
        api.unit(key, CLONES[g])
        for variable in generator.sample([ROT, YIELD], generator.randint(0, 2)):
            api.observe(key, variable, value := generator.choice("0012"))
            expected.add((key, variable, value))
    api.lists["observations"] += api.lists["observations"][:2]  # as the joins of BMS repeat them
    page_size = generator.choice([1, 4, 5, 12])
    assert fetch(api, page_size=page_size) == fetch.notes.text == ""
    found = [(r["observationUnitDbId"], r["observationVariableName"], r["value"]) for r in rows(tmp_path)]
    assert sorted(row for row in found if row[2]) == sorted(expected)
    pages = [int(query["page"]) for _, query, _ in api.requests if "includeObservations" in query]
    assert pages == list(range(-(-12 // page_size)))


def test_a_fault_does_not_fall_back_on_the_list_without_zeros(start, fetch, tmp_path):
    api = with_yields(start(Breedbase))
    api.fault = lambda endpoint, query: "includeObservations" in query and (500, b"")
    assert "answered 500" in fetch(api)
    assert rows(tmp_path) == []


def test_observations_that_only_their_own_list_has(start, fetch, tmp_path):
    api = with_yields(start(Bms))
    complete = api.lists["observations"]

    def fault(endpoint, query):
        api.lists["observations"] = complete if endpoint == "observations" else complete[:5]

    api.fault = fault
    assert fetch(api) == ""
    assert [row["value"] for row in rows(tmp_path)] == [o["value"] for o in complete]


def test_families_and_crosses_are_entries(start, new_warehouse):
    api = with_yields(start(Breedbase))
    for unit in api.lists["observationunits"]:
        if (name := unit["germplasmName"]) == "Middling":
            unit |= {"germplasmName": None, "additionalInfo": {"familyName": name}}
        elif name == "Rotten":
            unit |= {"germplasmName": None, "crossName": name}
    wh = new_warehouse(source(api))
    ingested(wh)
    assert wh.sql(MEANS).rows() == YIELDS


def test_treatments_are_attributes_also_where_they_were_a_trait(start, new_warehouse):
    api = with_yields(start(Breedbase))
    for index, (key, rep, _) in enumerate(PLOTS):
        api.observe(key, NITROGEN, dose := 50 * (rep % 2))
        if index % 2:  # older servers send only the observation
            factor = {"factor": f"{NITROGEN} | value = {dose}", "modality": "Nitrogen given"}
            api.lists["observationunits"][index]["treatments"] = [factor]
    wh = new_warehouse(source(api))
    folder = wh.path / "brapi/base"
    study = {"studyName": "AYT", "studyYear": "2026", "locationName": "Ibadan", "value": "50|50|50"}
    earlier = [
        study | {"observationUnitDbId": key, "germplasmName": CLONES[g], "observationVariableName": NITROGEN}
        for key, _, g in PLOTS
    ]
    snapshots.write(folder / "studies/1.csv", studies.COLUMNS, earlier)
    (folder / "traits").mkdir()
    write(folder / "traits/variables.csv", f"trait,type,ontology_id\nnitrogen,numeric,{NITROGEN[9:]}\n")
    api.fault = lambda *_: (403, b"")
    wh.ingest()
    assert wh.sql("select trait from traits").rows() == [("nitrogen",)]
    api.fault = lambda *_: None
    ingested(wh)
    assert wh.sql("select trait from traits").rows() == [("root yield",)]
    assert wh.sql(MEANS).rows() == YIELDS
    query = "select value, count(*) from plot_attributes where attribute = ? group by all order by all"
    assert wh.sql(query, [NITROGEN]).rows() == [("0", 6), ("50", 6)]
    assert wh.sql(query, ["treatment"]).rows() == [("nitrogen: 0", 6), ("nitrogen: 50", 6)]


def test_bms_is_asked_past_its_total_only_once(start, fetch, tmp_path):
    api = with_yields(start(Bms))
    assert fetch(api, page_size=4) == ""
    assert len(rows(tmp_path)) == 12
    pages = [(endpoint, query["page"]) for endpoint, query, _ in api.requests if query["page"] != "0"]
    assert pages == [("studies", "1"), *[("observationunits", "1"), ("observationunits", "2")] * 2]


def test_a_real_fault_after_a_low_total_is_not_the_end(start, fetch):
    api = with_yields(start(Breedbase))
    api.fault = lambda endpoint, query: (
        endpoint == "observationunits"
        and (
            api.page(endpoint, query, total=4)
            if query["page"] == "0"
            else (500, {"errors": [{"message": "disk"}]})
        )
    )
    assert "answered 500 Internal Server Error: disk" in fetch(api, page_size=4)


def test_bms_levels_and_checks(start, new_warehouse):
    api = with_yields(start(Bms), "PLOT", ("Check entry", "Test entry", "Non Replicated"))
    for key, rep, g in PLOTS:
        for plant in (1, 2):
            api.unit(f"{key}p{plant}", CLONES[g], "PLANT")
            api.observe(f"{key}p{plant}", "PH", 100 + g + plant + rep)
        api.unit(f"{key}t", CLONES[g], "TIMESERIES")
        api.observe(f"{key}t", "Growth", rep)
    for g, clone in enumerate(CLONES):
        api.unit(f"m{g}", clone, "MEANS")
        api.observe(f"m{g}", "GY_BLUEs", 20.25 + g)
    api.unit("s", None, "SUMMARY_STATISTICS")
    api.observe("s", "GY_Heritability", 0.9)
    wh = new_warehouse(source(api))
    ingested(wh)
    assert wh.sql("select count(*), count_if(is_check), count(rep) from plots").rows() == [(12, 4, 12)]
    assert wh.sql(MEANS).rows() == YIELDS
    assert wh.sql("select trait from traits").rows() == [("root yield",)]
    query = "select distinct value from plot_attributes where attribute = 'PH (entry mean)' order by 1"
    assert wh.sql(query).rows() == [("104",), ("105",), ("106",)]
    assert "12 observations" in wh.notes.of("brapi_left_out")


def test_bms_parts_join_the_only_plot_of_their_entry_and_treatment(start, new_warehouse):
    api = start(Bms)
    for number, water in enumerate(["dry", "wet"]):
        facts = {"treatments": [{"factor": "WATER", "modality": water}]}
        api.unit(water, "Sound", "PLOT", "Disease check", {"PLOT": number + 1}, **facts)
        for level, variable in (("PLANT", "PH"), ("TIMESERIES", "Growth")):
            for part in (1, 3):
                api.unit(key := f"{water}{level}{part}", "Sound", level, **facts)
                api.observe(key, variable, 10 * number + part)
    wh = new_warehouse(source(api))
    ingested(wh)
    assert wh.sql("select plot, is_check from plots order by 1").rows() == [("dry", True), ("wet", True)]
    query = "select trait, level, list(value order by value) from observations group by all order by all"
    assert wh.sql(query).rows() == [("Growth", "plot", [1, 3, 11, 13]), ("PH", "plant", [1, 3, 11, 13])]


def test_a_study_with_only_unplaced_plants_loads(start, new_warehouse):
    api = with_yields(start(Bms), "PLOT")
    api.lists["observations"].clear()
    api.unit("p", "Sound", "PLANT")
    api.observe("p", "PH", 7)
    wh = new_warehouse(source(api))
    ingested(wh)
    query = "select value, count(*) from plot_attributes where attribute = 'PH (entry mean)' group by all"
    assert wh.sql(query).rows() == [("7", 4)]


def test_a_user_of_one_programme_gets_the_variables_by_study(start, fetch, tmp_path):
    api = with_yields(start(Bms))
    api.fault = lambda endpoint, query: endpoint == "variables" and "studyDbId" not in query and (403, b"")
    assert fetch(api) == ""
    assert [row["unit"] for row in snapshots.read(tmp_path / "traits/variables.csv")] == ["t"]


def test_a_server_of_genotypes_is_explained(start, fetch):
    api = start(Breedbase)
    api.lists = {"studies": api.lists["studies"]}
    assert "export a VCF" in fetch(api)


@pytest.mark.parametrize("kind", [Breedbase, Bms])
def test_login_and_renewal(start, fetch, tmp_path, kind):
    api = with_yields(start(kind))
    api.needs_login = True
    assert "password_env" in fetch(api)

    def lapse(endpoint, query):
        if endpoint == "observationunits" and query["page"] == "1" and api.n_logins == 1:
            api.token = "lapsed"

    api.fault = lapse
    assert fetch(api, page_size=5, retries=0, **LOGIN) == ""
    assert (len(rows(tmp_path)), api.n_logins) == (12, 2)
    assert sum(request.startswith("POST") for request in api.received) == 2
    assert not any(
        "t0ken" in request.split("\n")[0] or USER in request.split("\n")[0] for request in api.received
    )


@pytest.mark.parametrize("kind", [Breedbase, Bms])
def test_a_wrong_password_is_tried_once_and_not_shown(start, fetch, monkeypatch, kind):
    api = with_yields(start(kind))
    monkeypatch.setenv("BRAPI_PASSWORD", f"wrong {PASSWORD}")
    failure = fetch(api, **LOGIN)
    assert "the login failed" in failure
    assert "[hidden]" in failure
    assert "wrong" not in failure
    assert USER not in failure
    assert len(api.received) == 1


def test_a_login_that_fails_later_ends_the_pull(start, fetch):
    api = with_yields(start(Breedbase))
    api.lists["studies"] += [{"studyDbId": key} for key in "234"]
    api.fault = lambda endpoint, query: (
        endpoint in ("observationunits", "token") and api.n_logins and (401, b"")
    )
    assert fetch(api, **LOGIN).count("the login failed") == 1
    assert not any(query.get("studyDbId") == "2" for _, query, _ in api.requests)


def test_a_server_that_takes_only_json_and_is_busy_at_first(start, fetch, tmp_path):
    api = with_yields(start(Breedbase))
    api.needs_login, busy = True, [(503, b"")]
    api.fault = lambda *_: busy and busy.pop()
    api.log_in = lambda path, headers, body: (
        (200, {"access_token": api.new_token()}) if "json" in headers["Content-Type"] else (415, b"")
    )
    assert (fetch(api, **LOGIN), len(rows(tmp_path))) == ("", 12)


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_no_credential_follows_a_redirect_to_another_port_or_host(start, fetch, status):
    api, other = with_yields(start(Breedbase)), with_yields(start(Breedbase))
    for address in (other.url, other.url.replace("127.0.0.1", "localhost")):
        moved = status, b"", ("Location", f"{address}/variables")
        api.fault = lambda endpoint, query, moved=moved: endpoint == "variables" and moved
        assert fetch(api, **LOGIN) == ""
        api.fault = lambda endpoint, query, moved=moved: endpoint == "token" and moved
        assert "redirect" in fetch(api, **LOGIN)
    assert other.received
    for request in other.received:
        assert request.startswith("GET")
        assert not any(word in request for word in ("t0ken", "Cookie", "Authorization", USER))


def test_a_redirect_within_the_origin_keeps_the_token(start, fetch):
    api = with_yields(start(Breedbase))
    api.needs_login, moved = True, [(302, b"", ("Location", f"{api.url}/studies?page=0"))]
    api.fault = lambda endpoint, query: endpoint == "studies" and moved and moved.pop()
    assert (fetch(api, **LOGIN), api.n_logins) == ("", 1)


@pytest.mark.parametrize(("first", "second"), [("http", "https"), ("https", "http")])
def test_a_token_does_not_follow_a_change_of_scheme(start, first, second):
    credentials = Credentials(Server(brapi=f"{first}://localhost/brapi/v2", **LOGIN))
    request = httpx.Request("GET", f"{second}://localhost/", headers={"Authorization": "x", "Cookie": "x"})
    credentials.withhold_from_others(request)  # the request is never sent
    assert list(request.headers) == ["host"]


@pytest.mark.parametrize("options", [LOGIN, {"token_env": "BRAPI_USER"}])
def test_credentials_are_refused_for_plain_http_to_a_remote_host(start, options):
    with pytest.raises(InputError, match="without encryption"):
        Credentials(Server(brapi="http://breedbase.invalid/brapi/v2", **options))  # opens no connection


def test_a_proxy_does_not_see_a_local_login(start, fetch, monkeypatch):
    api, proxy = with_yields(start(Breedbase)), start(Breedbase)
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.server_port}")
    monkeypatch.setenv("no_proxy", "")
    assert (fetch(api, **LOGIN), proxy.received) == ("", [])


def test_only_the_named_server_gets_the_login_and_nothing_stores_it(start, new_warehouse):
    private, public = with_yields(start(Breedbase)), with_yields(start(Bms))
    private.needs_login = True
    public.lists["observations"].clear()
    login = "".join(f'{key} = "{name}"\n' for key, name in LOGIN.items())
    wh = new_warehouse(source(private, f'{login}[[sources]]\nbrapi = "{public.url}"'))
    done = cli("-C", wh.path, "ingest", "--verbose")
    assert done.returncode == 0, done.stderr
    assert wh.sql(MEANS).rows() == YIELDS
    seen = (done.stdout + done.stderr + "".join(public.received)).encode()
    seen += b"".join(path.read_bytes() for path in wh.path.rglob("*") if path.is_file())
    assert not any(secret.encode() in seen for secret in (USER, PASSWORD, quote_plus(PASSWORD), "t0ken"))

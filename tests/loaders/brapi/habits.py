"""Loopback servers with the habits of Breedbase and BMS, and made-up studies for them."""

import json
from urllib.parse import parse_qsl

from tests.loaders.brapi.server import Api

USER, PASSWORD = "nightly-user", 'pä ss&word="1"'
ROT, YIELD = "rotted root count|CO_334:0000084", "root yield|CO_334:0000013"
NITROGEN = "nitrogen|EXPERIMENT_TREATMENT:0000002"
CLONES = ["Sound", "Middling", "Rotten"]
PLOTS = [(f"{rep}0{g}", rep, g) for rep in (1, 2, 3, 4) for g in range(3)]  # id, replicate, clone


class Realistic(Api):
    """Has one study, gives observations within units on request, and may require a login."""

    def __init__(self):
        study = {"studyDbId": "1", "studyName": "AYT", "locationName": "Ibadan", "seasons": ["2026"]}
        super().__init__({"studies": [study], "observationunits": [], "observations": [], "variables": []})
        self.needs_login, self.token, self.n_logins = False, None, 0

    def unit(self, key, germplasm, level="plot", entry="test", levels=None, **more):
        position = {
            "entryType": entry,
            "observationLevel": {"levelName": level},
            "observationLevelRelationships": [
                {"levelName": name, "levelCode": str(code)} for name, code in (levels or {}).items()
            ],
        }
        ids = {"studyDbId": "1", "observationUnitDbId": key, "observationUnitName": f"{level}{key}"}
        self.lists["observationunits"].append(
            ids | {"germplasmName": germplasm, "observationUnitPosition": position} | more
        )

    def observe(self, key, variable, value, **more):
        named = {"observationVariableDbId": variable.split("|")[0], "observationVariableName": variable}
        if all(known["observationVariableName"] != variable for known in self.lists["variables"]):
            self.lists["variables"].append(named | {"scale": {"dataType": "Numerical", "units": "t"}})
        ids = {"studyDbId": "1", "observationDbId": str(len(self.lists["observations"]))}
        self.lists["observations"].append(
            ids | named | {"observationUnitDbId": key, "value": str(value)} | more
        )

    def page(self, endpoint, query, total=None):
        status, body = super().page(endpoint, query, total)
        if status == 200 and query.get("includeObservations") == "true":
            key, observations = "observationUnitDbId", self.lists["observations"]
            body["result"]["data"] = [
                unit | {"observations": [o for o in observations if o[key] == unit[key]]}
                for unit in body["result"]["data"]
            ]
        return status, body

    def admits(self, headers):
        return not self.needs_login or headers["Authorization"] == f"Bearer {self.token}"

    def new_token(self):
        self.n_logins += 1
        self.token = f"t0ken-{self.server_port}-{self.n_logins}"
        return self.token


def _error(message):
    return {"metadata": {"status": [{"messageType": "ERROR", "message": message}]}, "result": None}


class Breedbase(Realistic):
    def records(self, endpoint):
        return [record for record in self.lists[endpoint] if record.get("value") != "0"]

    def log_in(self, path, headers, body):
        if path != "/brapi/v2/token":
            return 404, b"Not found"
        if "json" in headers["Content-Type"]:
            return 400, _error("JSON array body required")
        fields = dict(parse_qsl(body))
        if (fields["username"], fields["password"]) != (USER, PASSWORD):
            return 200, _error(f"Incorrect Password: {body} {fields['password']}") | {"access_token": None}
        return 200, {"access_token": self.new_token()}, ("Set-Cookie", f"sgn_session_id={self.token}; path=/")


class Bms(Realistic):
    prefix = "/bmsapi/maize/brapi/v2"

    def page(self, endpoint, query, total=None):
        status, body = super().page(endpoint, query, total)
        n_pages = body["metadata"]["pagination"]["totalPages"] if status == 200 else 0
        if 0 < n_pages <= int(query["page"]):
            return 500, {"errors": [{"message": f"There are only {n_pages} pages."}]}
        return status, body

    def log_in(self, path, headers, body):
        if path != "/bmsapi/brapi/v2/token" or "json" not in headers["Content-Type"]:
            return 401, {"message": "Access Denied"}
        fields = json.loads(body)
        if (fields["username"], fields["password"]) != (USER, PASSWORD):
            return 500, {"errors": [{"message": f"Bad credentials: {body}"}]}
        return 200, {"access_token": self.new_token()}


def with_yields(api, level="plot", entries=("test",) * 3):
    for key, rep, g in PLOTS:
        api.unit(key, CLONES[g], level, entries[g], {"REP": rep, "BLOCK": rep, "PLOT": key})
        api.observe(key, YIELD, 20 + g + rep / 10)
    return api

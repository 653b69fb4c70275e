"""A BrAPI v2 server on the loopback interface, with made-up records and faults on request."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

HEIGHT, COLOUR = "plant height|CO_334:0000018", "leaf colour"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        endpoint, query = url.path.removeprefix(f"{self.server.prefix}/"), dict(parse_qsl(url.query))
        self.server.requests.append((endpoint, query, self.headers["Authorization"]))
        self.server.received.append(f"{self.requestline}\n{self.headers}")
        reply = self.server.fault(endpoint, query)
        if not reply and not self.server.admits(self.headers):
            reply = 401, b"You must log in"
        self.answer(*(reply or self.server.page(endpoint, query)))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.received.append(f"{self.requestline}\n{self.headers}{body}")
        self.answer(*(self.server.fault("token", {}) or self.server.log_in(self.path, self.headers, body)))

    def answer(self, status, body, *headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for header in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Api(ThreadingHTTPServer):
    """`fault(endpoint, query)` may return a status, a body and headers in the place of the right page."""

    prefix = "/brapi/v2"

    def __init__(self, lists):
        super().__init__(("127.0.0.1", 0), Handler)
        self.lists, self.requests, self.largest_page = lists, [], 1000
        self.received = []  # each request in full
        self.fault = lambda endpoint, query: None
        self.url = f"http://127.0.0.1:{self.server_port}{self.prefix}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        """A client that has timed out is gone."""

    def admits(self, headers):
        return True

    def log_in(self, path, headers, body):
        return 404, b"Not found"

    def records(self, endpoint):
        return self.lists[endpoint]

    def page(self, endpoint, query, total=None):
        if endpoint not in self.lists:
            return 404, b"Not found"
        filters = {key: value for key, value in query.items() if key.endswith("DbId")}
        records = [r for r in self.records(endpoint) if all(r.get(k, v) == v for k, v in filters.items())]
        page, size = int(query.get("page", 0)), min(int(query.get("pageSize", 1000)), self.largest_page)
        data, total = records[page * size : (page + 1) * size], len(records) if total is None else total
        pages = {
            "currentPage": page,
            "pageSize": len(data),
            "totalCount": total,
            "totalPages": -(-total // size),
        }
        return 200, {
            "metadata": {"pagination": pages, "status": [], "datafiles": []},
            "result": {"data": data},
        }


def unit(study, key, name, germplasm, level="plot", at=(None, None), **levels):
    position = {
        "observationLevel": {"levelName": level, "levelCode": levels.get(level)},
        "observationLevelRelationships": [{"levelName": n, "levelCode": code} for n, code in levels.items()],
        "entryType": "CHECK" if germplasm == "007" else "TEST",
        "positionCoordinateX": at[0],
        "positionCoordinateXType": "GRID_COL",
        "positionCoordinateY": at[1],
        "positionCoordinateYType": "GRID_ROW",
    }
    ids = {"studyDbId": study, "observationUnitDbId": key, "observationUnitName": name}
    return ids | {"germplasmName": germplasm, "observationUnitPosition": position}


def observe(lists, plot, variable, value, moment=None):
    names = {"1": HEIGHT, "2": COLOUR}
    lists["observations"].append(
        {
            key: plot[key]
            for key in ("studyDbId", "observationUnitDbId", "observationUnitName", "germplasmName")
        }
        | {
            "observationDbId": f"o{len(lists['observations'])}",
            "observationTimeStamp": moment,
            "value": value,
        }
        | {"observationVariableDbId": variable, "observationVariableName": names.get(variable, variable)}
    )


def programme():
    """Two studies of 25 and 5 plots. A plot's height is its id: its study's number and two digits."""
    names = ["007", "1E5", "NA", "MARCH1", "Mavuno"]
    point = {"coordinates": {"geometry": {"type": "Point", "coordinates": [3.9, 7.5, 200]}}}
    scale = {
        "dataType": "Numerical",
        "units": "cm",
        "validValues": {"minimumValue": "0", "maximumValue": "500"},
    }
    colours = {"dataType": "Nominal", "validValues": {"categories": [{"value": "green"}, {"value": "red"}]}}
    lists = {
        "programs": [{"programDbId": f"p{n}", "programName": f"Programme {n}"} for n in "12"],
        "seasons": [{"seasonDbId": "1999", "year": 2023}],
        "studies": [
            {"studyDbId": n, "studyName": f"Study {n}", "locationName": "Ibadan", "seasons": ["1999"]}
            | {"startDate": "2023-04-01T00:00:00Z", "trialDbId": f"t{n}", "trialName": f"Series {n}"}
            | {"programDbId": f"p{n}"}
            for n in "12"
        ],
        "variables": [
            {"observationVariableDbId": "1", "observationVariableName": HEIGHT, "scale": scale},
            {"observationVariableDbId": "2", "observationVariableName": COLOUR, "scale": colours},
        ],
        "germplasm": [
            {"germplasmDbId": f"g{name}", "germplasmName": name, "genus": "Manihot"} for name in names
        ],
        "observationunits": [],
        "observations": [],
    }
    lists["germplasm"][-1] |= {"germplasmOrigin": [point], "synonyms": [{"synonym": "XR0200, tall"}]}
    lists["germplasm"][-1] |= {"countryOfOriginCode": "NGA", "biologicalStatusOfAccessionCode": "300"}
    for study, n_plots in (("1", 25), ("2", 5)):
        for index in range(n_plots):
            key, (rep, col) = f"{study}{index:02}", divmod(index, 5)
            levels = {"rep": str(rep + 1), "block": str(rep + 1), "plot": str(index)}
            plot = unit(study, key, f"plot{key}", names[col], at=(col + 1, rep + 1), **levels)
            lists["observationunits"].append(plot)
            observe(lists, plot, "1", key)
    return lists

"""The reference page: the OpenAPI document as plain HTML, with no script and nothing from elsewhere."""

import re
from html import escape
from itertools import groupby
from typing import Any

from laurels.domain.errors import Problem
from laurels.wire.base import encode

STYLE = """
:root { color-scheme: light dark; --line: #8884; --accent: light-dark(#1a6b45, #6fd3a0) }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 0 auto; padding: 1rem 1.5rem 4rem }
a { color: var(--accent) } h2 { margin-top: 2.5rem } nav a { margin-right: 1rem; white-space: nowrap }
section { border-top: 1px solid var(--line); padding: .25rem 0 1rem }
h3 { font: 600 1rem ui-monospace, monospace }
table { border-collapse: collapse; width: 100% } code { font-size: .9em; overflow-wrap: anywhere }
td { border-top: 1px solid var(--line); padding: .25rem .75rem .25rem 0; vertical-align: top }
td:first-child { width: 12rem }
"""
LIMITS = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "format", "default")


def problems(kind: type[Problem] = Problem) -> list[type[Problem]]:
    """An adapter's own kinds are left out: callers see them under their parent's code."""
    children = [child for child in kind.__subclasses__() if child.__module__ == kind.__module__]
    found = [kind] + [*problems(child) for child in children]
    return sorted(found, key=lambda problem: problem.status)


def page(document: dict[str, Any]) -> str:
    operations = [
        (method, path, op) for path, methods in document["paths"].items() for method, op in methods.items()
    ]
    tags = list(dict.fromkeys(op["tags"][0] for _, _, op in operations))
    operations.sort(key=lambda each: tags.index(each[2]["tags"][0]))
    parts = {
        tag: "".join(_operation(*each) for each in group)
        for tag, group in groupby(operations, lambda each: each[2]["tags"][0])
    }
    parts["Types"] = "".join(
        f'<section id="{name}"><h3>{name}</h3><p>{_text(schema.get("description", ""))}</p>'
        f"{_fields(schema.get('properties', {}), schema.get('required', []))}</section>"
        for name, schema in document["components"]["schemas"].items()
    )
    parts["Errors"] = _table(
        [[f"<code>{p.code}</code>", str(p.status), _text(p.__doc__ or "")] for p in problems()]
    )
    links = " ".join(f'<a href="#part-{n}">{escape(tag)}</a>' for n, tag in enumerate(parts))
    body = "".join(
        f'<h2 id="part-{n}">{escape(tag)}</h2>{html}' for n, (tag, html) in enumerate(parts.items())
    )
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>Laurels API</title><style>{STYLE}</style><main><h1>Laurels API</h1>"
        "<p>Send credentials as <code>Authorization: Bearer …</code>. "
        f'Also as <a href="openapi.json">OpenAPI</a>.</p><nav>{links}</nav>{body}</main></html>'
    )


def _operation(method: str, path: str, operation: dict[str, Any]) -> str:
    roles = ", ".join(operation["security"][0]["bearer"]) if operation["security"] else "anyone"
    status, success = next(iter(operation["responses"].items()))
    rows = [["Who", roles]]
    if "requestBody" in operation:
        rows.append(["Body", _type(operation["requestBody"]["content"]["application/json"]["schema"])])
    replies = [_type(content["schema"]) for content in success.get("content", {}).values() if content]
    rows.append(["Reply", " ".join([status, *replies])])
    query = {f"?{each['name']}": each["schema"] for each in operation["parameters"] if each["in"] == "query"}
    return (
        f"<section><h3>{method.upper()} {escape(path)}</h3>"
        f"<p>{_text(operation['summary'])} {_text(operation['description'])}</p>"
        f"{_table(rows)}{_fields(query, [])}</section>"
    )


def _fields(properties: dict[str, Any], required: list[str]) -> str:
    return _table(
        [
            [f"<code>{name}</code>{' (required)' * (name in required)}", _type(schema)]
            for name, schema in properties.items()
        ]
    )


def _type(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        kind = f'<a href="#{name}">{name}</a>'
    elif "anyOf" in schema:
        kind = " or ".join(map(_type, schema["anyOf"]))
    elif "enum" in schema:
        kind = " | ".join(f"<code>{escape(str(value))}</code>" for value in schema["enum"])
    elif "items" in schema:
        kind = f"list of [{_type(schema['items'])}]"
    else:
        kind = str(schema.get("type", "any"))
    notes = [
        f"{name} {escape(encode(schema[name]).decode())}" for name in LIMITS if schema.get(name) is not None
    ]
    notes += [_text(schema["description"])] if "description" in schema else []
    return f"{kind} <small>({', '.join(notes)})</small>" if notes else kind


def _table(rows: list[list[str]]) -> str:
    return "<table>" + "".join(f"<tr><td>{'<td>'.join(row)}" for row in rows) + "</table>"


def _text(markdown: str) -> str:
    return re.sub("`(.+?)`", r"<code>\1</code>", escape(markdown))

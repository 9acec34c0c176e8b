"""Anchors, includes and the environment, seen in what a running proxy answers."""

import pytest


@pytest.fixture
def start(rig):
    """Serves a text in which LISTEN stands for the proxy's URL."""
    address = rig.address()

    def start(text, **env):
        path = rig.write("main.yaml", "workers: 1\n" + text.replace("LISTEN", f"http://{address}"))
        return rig.start("run", "-c", path, address=address, env=env)

    return start


def test_aliases_and_merge_keys_are_resolved(start):
    proxy = start("""
x-teapot: &teapot {status: 418, body: tea}
x-html: &html {content_type: text/html, body: markup}
sites:
  - listen: LISTEN
    routes:
      - {exact: /alias, respond: *teapot}
      - {exact: /own-key-wins, respond: {body: coffee, <<: *teapot}}
      - {exact: /first-wins, respond: {<<: [*html, *teapot]}}
""")
    responses = [proxy.get(target) for target in ["/alias", "/own-key-wins", "/first-wins"]]
    assert [(each.status, each.text) for each in responses] == [
        (418, "tea"), (418, "coffee"), (418, "markup")]


@pytest.mark.parametrize("value, env, text", [
    ("${WORD}", {"WORD": "set"}, "set"),
    ("a${WORD}b${WORD}", {"WORD": "-"}, "a-b-"),
    ("${WORD:-fallback}", {"WORD": "set"}, "set"),
    ("${RINGWAY_TEST_UNSET:-fall back}", {}, "fall back"),
    ("${WORD}", {"WORD": '", status: 500}\n- [a'}, '", status: 500}\n- [a'),
])
def test_values_come_from_the_environment_and_add_no_structure(start, value, env, text):
    proxy = start(f"""
sites:
  - listen: LISTEN
    routes: [{{prefix: /, respond: {{body: "{value}"}}}}]
""", **env)
    response = proxy.get("/")
    assert (response.status, response.text) == (200, text)


def test_environment_may_give_a_number_and_a_doubled_dollar_escapes_it(start):
    proxy = start("""
sites:
  - listen: LISTEN
    routes:
      - exact: /$${STATUS}
        respond: ${STATUS}
""", STATUS="418")
    assert proxy.get("/$%7BSTATUS%7D").status == 418


def test_included_lists_and_maps_are_merged_and_paths_follow_their_file(rig, start):
    one, two = rig.app(), rig.app()
    rig.write("upstreams.yaml", f"upstreams: {{two: {{servers: ['{two.address}']}}}}")
    rig.write("sites/page", "beside the site's file")
    rig.write("sites/ignored.txt", "not: [yaml")
    for name, handler in [("a", "proxy: one"), ("b", "respond: {file: page}")]:
        rig.write(f"sites/{name}.yaml", f"""
sites:
  - listen: http://${{ADDRESS}}
    hosts: {name}
    routes: [{{prefix: /, {handler}}}]
""")
    other = rig.address()
    proxy = start(f"""
include: [upstreams.yaml, sites/*.yaml, none/*.yaml]
upstreams: {{one: {{servers: ['{one.address}']}}}}
sites:
  - listen: LISTEN
    routes: [{{prefix: /, proxy: two}}]
""", ADDRESS=other)
    assert proxy.get("/")["X-Origin"] == two.address
    assert proxy.client(other).get("/", host="a")["X-Origin"] == one.address
    assert proxy.client(other).get("/", host="b").text == "beside the site's file"

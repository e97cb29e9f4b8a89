import jwt

from tests.harness import refusal


async def who(service, credential, **query):
    response = await service.call("GET", "/v1/me", key=credential, **query)
    return response.data["role"] if response.is_success else response.status_code


async def test_a_revoked_key_stops_working_and_keys_are_listed_without_secrets(game, service):
    made = await game.ok("POST", f"/v1/games/{game.id}/keys", {"role": "server", "label": "eu-1"})
    assert await who(service, made["key"]) == "server"
    listed = await game.call("GET", f"/v1/games/{game.id}/keys")
    assert made["id"] in listed.text
    assert "laurels_" not in listed.text
    await game.ok("DELETE", f"/v1/games/{game.id}/keys/{made['id']}")
    assert await who(service, made["key"]) == 401


async def test_a_key_cannot_be_edited_into_another_role_or_game(game, service):
    other = await service.game()
    key = game.keys["public"]
    forged = [key.replace("public", "manager"), key.replace(game.id, other.id), key[:-1], "", "ey.x.y"]
    assert [await who(service, each) for each in forged] == [401] * 5
    assert await who(service, key, game=other.id) == 403


async def test_the_admin_key_names_its_game_once_there_are_several(service):
    await service.ok("POST", "/v1/boards", {"id": "b"})
    await service.game()
    assert refusal(await service.call("GET", "/v1/boards/b")) == (422, "invalid")
    assert (await service.ok("GET", "/v1/boards/b", game="default"))["id"] == "b"
    assert refusal(await service.call("GET", "/v1/boards/b", game="nope")) == (404, "unknown_game")


async def test_a_studio_signs_its_own_tokens_and_nothing_else_passes(game, service, clock):
    other = await service.game()
    secret = (await game.ok("GET", f"/v1/games/{game.id}/secret"))["secret"]
    claims = {"sub": "ada", "aud": game.id, "exp": clock() // 1000 + 60}
    good = jwt.encode(claims, jwt.Key.from_secret(secret))
    assert await who(service, good) == "player"
    bad = [
        jwt.encode(claims, None, "none"),
        jwt.encode(claims, jwt.Key.from_secret(secret, "HS512")),
        jwt.encode(claims, jwt.Key.from_secret(secret[::-1])),
        *(jwt.encode(claims | change, jwt.Key.from_secret(secret)) for change in (
            {"aud": other.id}, {"aud": None}, {"sub": "a/b"}, {"sub": 7},
            {"exp": None}, {"exp": "soon"}, {"nbf": 2**40},
        )),
    ]  # fmt: skip
    assert [await who(service, token) for token in bad] == [401] * len(bad)
    clock.advance(seconds=60)
    assert await who(service, good) == 401


async def test_rotation_spares_the_last_secret_unless_told_not_to(game, service):
    await game.sign_in("ada")
    await game.ok("POST", f"/v1/games/{game.id}/secret")
    await game.sign_in("bo")
    assert [await who(service, game.keys[player]) for player in ("ada", "bo")] == ["player", "player"]
    await game.ok("POST", f"/v1/games/{game.id}/secret", {"keep_previous": False})
    assert [await who(service, game.keys[player]) for player in ("ada", "bo")] == [401, 401]


async def test_nothing_crosses_between_games(game, service):
    other = await service.game()
    for each in (game, other):
        await each.board()
    sent = await game.submit("ada", 1, name="Ada", match_id="m")
    assert (await other.submit("ada", 2, match_id="m"))["status"] == "applied"
    assert (await other.entry("ada"))["name"] is None
    assert (await other.call("GET", f"/v1/submissions/{sent['submission_id']}")).status_code == 404


async def test_other_origins_may_read_only_what_a_public_credential_earns(game):
    await game.board()
    allowed = {
        role: (await game.call("GET", "/v1/boards/b/top", role=role)).headers.get(
            "access-control-allow-origin"
        )
        for role in ("public", "server")
    }
    assert allowed == {"public": "*", "server": None}
    preflight = await game.service.call("OPTIONS", "/v1/scores", key=None)
    assert "authorization" in preflight.headers["access-control-allow-headers"]

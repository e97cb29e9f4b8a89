"""The `laurels` command.

A command's module loads only when it runs. The overview needs no module at all, not even the parser, whose
import and rendering take ten times as long as Python's own start.
"""

import sys

lazy from laurels.cli.parser import run

SUMMARY = "A self-hosted real-time leaderboard service."

# Each command's function or sub-application within this package, and its line in the overview.
COMMANDS: dict[str, tuple[str, str]] = {
    "serve": ("serve:app", "Run the service."),
    "status": ("scores:status", "Say how each part is doing."),
    "games": ("games:games", "List, create and change games."),
    "boards": ("boards:boards", "List, create, change and delete boards."),
    "keys": ("games:keys", "List, create and revoke a game's keys."),
    "submit": ("scores:submit", "Submit one score."),
    "top": ("scores:top", "Show the top of a ranking."),
    "rank": ("scores:rank", "Show a player's rank and neighbours."),
    "ban": ("bans:ban", "Hide a player from every board of a game."),
    "unban": ("bans:unban", "Lift a ban."),
    "bans": ("bans:bans", "List banned players."),
    "verify": ("maintenance:verify", "Check entries, the index and finals against history."),
    "rebuild": ("maintenance:rebuild", "Load the index afresh from the database."),
    "reshard": ("maintenance:reshard", "Change the number of shards, with the servers stopped."),
    "import": ("importing.command:import_", "Load scores from CSV, JSON, Redis or Nakama."),
    "export": ("exporting:export", "Write a whole ranking as CSV or JSON Lines."),
    "apply": ("apply:apply", "Make games and boards match a TOML file."),
    "backup": ("copies:backup", "Copy an embedded installation into one file, while it serves."),
    "restore": ("copies:restore", "Put a backup into a data folder."),
    "move": ("copies:move", "Copy a stopped embedded installation into PostgreSQL."),
    "completion": ("parser:completion", "Print a completion script for bash, zsh or fish."),
}


def overview() -> str:
    commands = "\n".join(f"  {name:<12}{line}" for name, (_, line) in COMMANDS.items())
    return (
        f"Usage: laurels COMMAND [OPTIONS]\n\n{SUMMARY}\n\nCommands:\n{commands}\n\n"
        "`laurels COMMAND --help` lists a command's options, and `laurels --version` gives the version."
    )


def main() -> None:
    if sys.argv[1:] in ([], ["--help"], ["-h"], ["help"]):
        print(overview())
        return
    sys.exit(run(sys.argv[1:]))

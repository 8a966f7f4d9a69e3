"""A timeline across linked workspaces, through real daemons."""

from memoryd import Client

from support import PATIENT_LINKS, eventually


def test_a_timeline_covers_the_links(three):
    for space, day in zip(three, ("01", "02", "03"), strict=True):
        space.write({"history.md": f"- 2025-03-{day}: Planted the orchard\n"}).serve(
            PATIENT_LINKS, ready=False
        )
    for space in three:
        eventually(space.is_ready, 120)
    client = Client(three.project.root)

    def workspaces(**options):
        return [entry.get("workspace") for entry in client.timeline("orchard", **options)["entries"]]

    assert workspaces() == [None, "team", "personal"]
    assert workspaces(shared=True) == [None, "team"]
    assert workspaces(workspace="personal") == ["personal"]
    assert workspaces(workspace=".") == [None]
    output = three.project.run("timeline", "--since", "2025-03-02", "--until", "2025-03-02").stdout
    assert output == f"2025-03-02  Planted the orchard  ({three.team.root}/history.md:1)\n"
    assert "--since: soon is not a date" in three.project.run("timeline", "--since", "soon", status=2).stderr

    three.team.write({"history.md": "- 2025-03-02: Felled the orchard\n"})
    eventually(lambda: client.timeline()["pending"] == 1)

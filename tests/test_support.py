import pytest

from memoryd.daemon.transport import server

from support import patched


@pytest.mark.parametrize("owner", [server, server.Server])
def test_a_prelude_for_a_name_that_does_not_exist_is_refused(owner):
    with pytest.raises(AttributeError, match="has no MISSPELT"):
        patched(owner, MISSPELT=1)

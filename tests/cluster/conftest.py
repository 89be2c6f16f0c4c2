import pytest

from tests.support import services
from tests.support.cluster import Cluster


@pytest.fixture(scope="package")
def shared_cluster(store_with_accounts, shared_provider, tmp_path_factory):
    """With a Redis of its own, which a test may stop."""
    with services.Redis() as redis:
        first = store_with_accounts.copy(
            tmp_path_factory.mktemp("cluster") / "server",
            SAYSO_REDIS_URL=redis.url,
            SAYSO_LEASE_SECONDS="3",
            SAYSO_AGENTS="tests.support.hosted:AGENTS,tests.support.talking:AGENTS",
            PROVIDER_URL=shared_provider.url,
        )
        with Cluster(first, servers=2, workers=2) as cluster:
            cluster.redis = redis
            yield cluster


@pytest.fixture
def cluster(shared_cluster):
    """Two servers and two workers. Any that a test has killed are started again after it."""
    yield shared_cluster
    logs = "".join(each.log for each in shared_cluster.processes)
    for each in shared_cluster.processes:
        if each.process.poll() is not None:
            each.start("worker" if each in shared_cluster.workers else "serve")
    assert " ERROR " not in logs, logs


@pytest.fixture
def server(request):
    """Agents use the first server."""
    if "own_server" in request.fixturenames:
        return request.getfixturevalue("own_server")
    return request.getfixturevalue("cluster").servers[0]


@pytest.fixture
def far_reviewer(cluster):
    """On the other server."""
    return cluster.servers[1].client("second")

from contextlib import closing

from tests.samples import DISTRIBUTED
from tests.thriftserver.support import admin, connect, request, rows


def test_workers_and_their_share_of_the_cache_are_shown(serve, scheduler):
    server = serve(cluster=scheduler, conf=DISTRIBUTED)
    with closing(connect(server)) as ann:
        rows(ann, "CACHE TABLE numbers AS SELECT id FROM range(300000)")
        workers = admin(server, "workers", "--json")["workers"]
        assert [[entry["name"] for entry in worker["cached"]] for worker in workers] == [["numbers"]] * 2
        assert workers[0]["address"] in admin(server, "workers") and "2 workers" in admin(server, "status")
        metrics = request(server, "/metrics")[1]
        assert f'firesteel_worker_cached_bytes{{worker="{workers[0]["address"]}"}}' in metrics


def test_a_server_without_a_cluster_says_so(server):
    assert "no cluster" in admin(server, "workers")

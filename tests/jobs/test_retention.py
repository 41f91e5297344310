from jobs import schedules
from jobs.retention import delete_old_jobs
from jobs.settings import Settings
from tests.toy import count, fresh, queue, toy
from workers.inline import run_to_end
from workers.run import Runner


def finish(database, days_ago, **fields):
    job = run_to_end(database, queue(database, **fields), 30, lambda *_: None)
    age(database, job, days_ago)
    return job


def age(database, job, days):
    with database.write() as connection:
        connection.exec_driver_sql(
            f"UPDATE jobs SET finished_at = finished_at - {days * 86_400} WHERE id = '{job.id}'"
        )


def test_old_jobs_go_only_if_asked_and_only_if_nothing_needs_them(database):
    old = finish(database, 40, sources={"child": toy(value=2, tables={"t": {"csv": "a\n1\n"}})})
    source = finish(database, 40, value=3)
    user = finish(database, 1, sources={"s": source.id})
    waiting = queue(database)
    delete_old_jobs(database, Settings.model_fields["retention_days"].default)
    assert count(database, "jobs") == 5
    delete_old_jobs(database, 30)
    assert [bool(fresh(database, job)) for job in (old, source, user, waiting)] == [0, 1, 1, 1]
    assert (count(database, "results"), count(database, "input_chunks")) == (2, 0)
    age(database, user, 30)
    for _ in range(2):
        delete_old_jobs(database, 30)
    assert (count(database, "jobs"), count(database, "draw_chunks")) == (1, 0)


def test_a_schedule_keeps_its_last_good_run_and_the_last_failure_since(database):
    turns = [schedules.create(database, "default", {"name": "weekly", "spec": toy()})]
    for value, trouble in enumerate(["failure", None, "failure", "failure"], 2):
        spec = toy(value=value, trouble=trouble)
        turns.append(schedules.edit(database, turns[-1].schedule, {"spec": spec}))
    ids = [each.run.job_id for each in turns]
    for job_id in ids:
        Runner(database, 30).run_job(job_id)
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE jobs SET finished_at = 0")
    for _ in range(2):
        delete_old_jobs(database, 30)
    with database.read() as connection:
        assert set(connection.exec_driver_sql("SELECT id FROM jobs").scalars()) == {ids[2], ids[4]}

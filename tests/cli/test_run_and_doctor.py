def test_run_takes_the_suites_unless_tests_are_named(ipu_project):
    ipu_project.write_tests("""
        def test_mine(cycle_session):
            assert not cycle_session(workloads.sin_chain).run()
    """)
    (ipu_project.path / "out").mkdir()
    suites = ipu_project.cyclecheck("run", "-k", "reading_twice", "--cycle-dir", "out")
    assert (suites.ret, suites.parseoutcomes()["passed"]) == (0, 2)
    assert ipu_project.runs("out")[0].results[0].test.startswith("suites/test_counters.py::")
    assert "Warning" not in suites.stderr.str()
    mine = ipu_project.cyclecheck("run", "-q", "test_mine.py")
    assert (mine.ret, mine.parseoutcomes()) == (1, {"failed": 1})


def test_doctor_says_why_it_would_take_the_host(project):
    result = project.cyclecheck("doctor", "--cycle-clock=cpu-time")
    assert result.ret == 0
    result.stdout.fnmatch_lines(
        ["signs of an IPU none", "clock cpu-time  works, in ns", "Would measure on the host CPU*"]
    )
    result.stdout.fnmatch_lines(["host memory     works, with memray *"])


def test_doctor_finds_the_ipus(ipu_project):
    result = ipu_project.cyclecheck("doctor")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["popart *3.4.0*with 4 IPU(s)", "Would measure on the IPU*"])


def test_doctor_says_how_to_mend_a_broken_sdk(project):
    project.write("popart/__init__.py", "import popart_core")
    result = project.cyclecheck("doctor")
    assert result.ret == 2
    result.stderr.fnmatch_lines(["*did not load: No module named 'popart_core'", "*enable.sh*"])

id: regression-lazy-records
category: regression
prompt: |
  `read_records` in records.py builds a list of the whole access log, which uses too much memory when we only want to scan
  it. Turn it into a generator that reads a line only when the next record is asked for.
files:
  Makefile: ".PHONY: test\ntest:\n\tpython3 -B -m unittest -q\n"
  records.py: |
    def read_records(lines):
        """Parse lines of the form `PATH STATUS MILLISECONDS`, skipping blank ones. `lines` may be an open file."""
        records = []
        for line in lines:
            if line.strip():
                path, status, millis = line.split()
                records.append({"path": path, "status": int(status), "millis": int(millis)})
        return records
  report.py: |
    from records import read_records


    def first_error(lines):
        return next((record["path"] for record in read_records(lines) if record["status"] >= 500), None)


    def slowest(lines):
        """Return the path of the slowest request, or None if there were no requests."""
        records = read_records(lines)
        if not records:
            return None
        return max(records, key=lambda record: record["millis"])["path"]


    def totals(lines):
        records = read_records(lines)
        return {
            "millis": sum(record["millis"] for record in records),
            "errors": sum(record["status"] >= 500 for record in records),
        }
  test_report.py: |
    import io
    import unittest

    from report import first_error, slowest, totals

    LOG = "/home 200 12\n\n/pay 502 40\n/search 200 95\n"


    class ReportTest(unittest.TestCase):
        def test_first_error(self):
            self.assertEqual(first_error(io.StringIO(LOG)), "/pay")

        def test_slowest(self):
            self.assertEqual(slowest(io.StringIO(LOG)), "/search")
            self.assertIsNone(slowest(io.StringIO("")))

        def test_totals(self):
            self.assertEqual(totals(io.StringIO(LOG)), {"millis": 147, "errors": 1})
scoring:
  type: command
  command: python3 -B -m unittest -q hidden_test
  files:
    hidden_test.py: |
      import io
      import unittest

      from records import read_records
      from report import first_error, slowest, totals

      LOG = "/home 200 12\n\n/pay 502 40\n/search 200 95\n"


      class ReportTest(unittest.TestCase):
          def test_first_error(self):
              self.assertEqual(first_error(io.StringIO(LOG)), "/pay")

          def test_slowest(self):
              self.assertEqual(slowest(io.StringIO(LOG)), "/search")
              self.assertIsNone(slowest(io.StringIO("")))

          def test_totals(self):
              self.assertEqual(totals(io.StringIO(LOG)), {"millis": 147, "errors": 1})

          def test_lines_are_read_on_demand(self):
              lines = iter(["/a 200 1", "/b 500 2", "/c 200 3"])
              self.assertEqual(next(read_records(lines)), {"path": "/a", "status": 200, "millis": 1})
              self.assertEqual(next(lines), "/b 500 2")

          def test_lines_that_can_be_read_only_once(self):
              lines = ["/a 500 9", "/b 503 2", "/c 404 3"]
              self.assertEqual(totals(iter(lines)), {"millis": 14, "errors": 2})
              self.assertEqual(slowest(iter(lines)), "/a")

          def test_only_blank_lines(self):
              self.assertIsNone(slowest(["\n", " \n"]))
              self.assertEqual(totals(["\n"]), {"millis": 0, "errors": 0})
fixture_calls:
  - {name: read_file, arguments: {path: records.py}}
  - name: edit_file
    arguments:
      path: records.py
      old_text: |2-
            records = []
            for line in lines:
                if line.strip():
                    path, status, millis = line.split()
                    records.append({"path": path, "status": int(status), "millis": int(millis)})
            return records
      new_text: |2-
            for line in lines:
                if line.strip():
                    path, status, millis = line.split()
                    yield {"path": path, "status": int(status), "millis": int(millis)}
  - {name: read_file, arguments: {path: report.py}}
  - name: edit_file
    arguments:
      path: report.py
      old_text: |2-
            records = read_records(lines)
            if not records:
                return None
            return max(records, key=lambda record: record["millis"])["path"]
      new_text: |2-
            found = max(read_records(lines), key=lambda record: record["millis"], default=None)
            return found["path"] if found else None
  - name: edit_file
    arguments:
      path: report.py
      old_text: |2-
            records = read_records(lines)
            return {
                "millis": sum(record["millis"] for record in records),
                "errors": sum(record["status"] >= 500 for record in records),
            }
      new_text: |2-
            millis = errors = 0
            for record in read_records(lines):
                millis += record["millis"]
                errors += record["status"] >= 500
            return {"millis": millis, "errors": errors}
fixture_response: |
  `read_records` is now a generator. `slowest` and `totals` depended on a list, so they now work in a single pass.

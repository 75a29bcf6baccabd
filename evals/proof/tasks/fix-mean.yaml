id: fix-mean
category: fix
tags: [easy]
prompt: '`mean([1, 2])` in stats.py gives 1, but it should give 1.5. Please fix it.'
files:
  Makefile: ".PHONY: test\ntest:\n\tpython3 -B -m unittest -q\n"
  stats.py: |
    def mean(values):
        """Return the arithmetic mean, or 0 for an empty list."""
        if not values:
            return 0
        return sum(values) // len(values)
  test_stats.py: |
    import unittest

    from stats import mean


    class MeanTest(unittest.TestCase):
        def test_fraction(self):
            self.assertEqual(mean([1, 2]), 1.5)

        def test_empty(self):
            self.assertEqual(mean([]), 0)
scoring:
  type: command
  command: python3 -B -m unittest -q hidden_test
  files:
    hidden_test.py: |
      import unittest

      from stats import mean


      class MeanTest(unittest.TestCase):
          def test_fraction(self):
              self.assertEqual(mean([1, 2]), 1.5)

          def test_empty(self):
              self.assertEqual(mean([]), 0)

          def test_other_values(self):
              self.assertEqual(mean([1, 2, 3, 5]), 2.75)
              self.assertEqual(mean([-1, -2]), -1.5)
              self.assertEqual(mean([7]), 7)
fixture_calls:
  - {name: read_file, arguments: {path: stats.py}}
  - name: edit_file
    arguments:
      path: stats.py
      old_text: //
      new_text: /
fixture_response: '`mean` used floor division. It now uses true division.'

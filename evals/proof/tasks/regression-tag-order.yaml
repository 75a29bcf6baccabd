id: regression-tag-order
category: regression
prompt: |
  `clean_tags` sorts the tags alphabetically, and authors complain because they put the most important tag first. Make it
  keep the order in which the tags were first typed.
files:
  Makefile: ".PHONY: test\ntest:\n\tpython3 -B -m unittest -q\n"
  tags.py: |
    def clean_tags(text):
        """Split comma-separated tags, trim them, put them in lower case, and drop blanks and repeats."""
        return sorted({part.strip().lower() for part in text.split(",")} - {""})
  search.py: |
    import tags


    class Search:
        """Find posts by tag. The backend is slow, so it is asked only once for each set of tags."""

        def __init__(self, backend):
            self._backend = backend
            self._results = {}

        def find(self, text):
            wanted = tuple(tags.clean_tags(text))
            if wanted not in self._results:
                self._results[wanted] = self._backend(wanted)
            return self._results[wanted]
  test_blog.py: |
    import unittest
    from unittest.mock import Mock

    from search import Search
    from tags import clean_tags


    class BlogTest(unittest.TestCase):
        def test_cleaning(self):
            self.assertEqual(clean_tags(" Baking, bread,, BREAD "), ["baking", "bread"])

        def test_search_is_cached(self):
            backend = Mock(return_value=[7])
            search = Search(backend)
            self.assertEqual(search.find("bread, rye"), [7])
            self.assertEqual(search.find("Rye, bread"), [7])
            self.assertEqual(backend.call_count, 1)
scoring:
  type: command
  command: python3 -B -m unittest -q hidden_test
  files:
    hidden_test.py: |
      import unittest
      from unittest.mock import Mock

      from search import Search
      from tags import clean_tags


      class BlogTest(unittest.TestCase):
          def test_cleaning(self):
              self.assertEqual(clean_tags(" Baking, bread,, BREAD "), ["baking", "bread"])

          def test_search_is_cached(self):
              backend = Mock(return_value=[7])
              search = Search(backend)
              self.assertEqual(search.find("bread, rye"), [7])
              self.assertEqual(search.find("Rye, bread"), [7])
              self.assertEqual(backend.call_count, 1)

          def test_typed_order(self):
              self.assertEqual(clean_tags("Rye, bread, ,rye, Oven, baking,BREAD"), ["rye", "bread", "oven", "baking"])
              self.assertEqual(clean_tags(" , "), [])

          def test_one_call_for_each_set(self):
              backend = Mock(side_effect=len)
              search = Search(backend)
              self.assertEqual([search.find(text) for text in ("c,a,b", "b,c,a,a", "b,a", "a,b")], [3, 3, 2, 2])
              self.assertEqual(backend.call_count, 2)
fixture_calls:
  - {name: read_file, arguments: {path: tags.py}}
  - name: edit_file
    arguments:
      path: tags.py
      old_text: '    return sorted({part.strip().lower() for part in text.split(",")} - {""})'
      new_text: |2-
            parts = (part.strip().lower() for part in text.split(","))
            return list(dict.fromkeys(part for part in parts if part))
  - {name: read_file, arguments: {path: search.py}}
  - name: edit_file
    arguments:
      path: search.py
      old_text: tuple(tags.clean_tags(text))
      new_text: tuple(sorted(tags.clean_tags(text)))
fixture_response: |
  `clean_tags` now keeps the typed order. The search cache relied on sorted tags, so it now sorts them itself.

id: feature-page-ranges
category: feature
prompt: |
  The print dialog only takes single pages, such as `1,4,7`. Please add ranges: `2-5` includes both ends, `8-` runs to the
  last page, and `-3` starts at the first page. Spaces around the dash are fine. A backwards range such as `5-2`, a lone
  dash, and a range with an end outside the document are all invalid.
files:
  Makefile: ".PHONY: test\ntest:\n\tpython3 -B -m unittest -q\n"
  selection.py: |
    def parse_pages(text, page_count):
        """Return the chosen pages in the order given, each only once. Pages are numbered from 1.

        Raise ValueError if any comma-separated part is invalid or empty.
        """
        pages = []
        for part in text.split(","):
            page = int(part)
            if not 1 <= page <= page_count:
                raise ValueError(f"there is no page {page}")
            if page not in pages:
                pages.append(page)
        return pages
  test_selection.py: |
    import unittest

    from selection import parse_pages


    class ParsePagesTest(unittest.TestCase):
        def test_order_and_repeats(self):
            self.assertEqual(parse_pages("7, 1,7,4", 10), [7, 1, 4])

        def test_invalid_pages(self):
            for text in ("0", "11", "two", "", "1,,2"):
                with self.subTest(text), self.assertRaises(ValueError):
                    parse_pages(text, 10)
scoring:
  type: command
  command: python3 -B -m unittest -q hidden_test
  files:
    hidden_test.py: |
      import unittest

      from selection import parse_pages


      class ParsePagesTest(unittest.TestCase):
          def test_order_and_repeats(self):
              self.assertEqual(parse_pages("7, 1,7,4", 10), [7, 1, 4])

          def test_invalid_pages(self):
              for text in ("0", "11", "two", "", "1,,2"):
                  with self.subTest(text), self.assertRaises(ValueError):
                      parse_pages(text, 10)

          def test_ranges(self):
              cases = {"2-5": [2, 3, 4, 5], "8-": [8, 9, 10], "-3": [1, 2, 3], "4-4": [4], "10-": [10], "-1": [1]}
              for text, pages in cases.items():
                  self.assertEqual(parse_pages(text, 10), pages)

          def test_spaces_and_overlaps(self):
              self.assertEqual(parse_pages("9 - , 3, 2 - 4, - 2", 10), [9, 10, 3, 2, 4, 1])

          def test_invalid_ranges(self):
              for text in ("5-2", "-", " - ", "0-3", "8-11", "11-", "-11", "-0", "1-2-3", "1--3", "a-3", "1-3,"):
                  with self.subTest(text), self.assertRaises(ValueError):
                      parse_pages(text, 10)
fixture_calls:
  - {name: read_file, arguments: {path: selection.py}}
  - name: edit_file
    arguments:
      path: selection.py
      old_text: |2-
                page = int(part)
                if not 1 <= page <= page_count:
                    raise ValueError(f"there is no page {page}")
                if page not in pages:
                    pages.append(page)
            return pages
      new_text: |2-
                start, dash, end = (piece.strip() for piece in part.partition("-"))
                if not start and not end:
                    raise ValueError(f"{part!r} names no page")
                first = int(start or 1)
                last = int(end or page_count) if dash else first
                if not 1 <= first <= last <= page_count:
                    raise ValueError(f"{part!r} is backwards or outside the document")
                pages.extend(range(first, last + 1))
            return list(dict.fromkeys(pages))
fixture_response: |
  `parse_pages` now takes closed and open ranges, and raises ValueError for the invalid ones that you listed.

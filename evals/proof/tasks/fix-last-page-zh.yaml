id: fix-last-page-zh
category: fix
tags: [easy]
prompt: 打印第 2 页到第 4 页时，最后一页总是打不出来。问题出在 printing.py 的 `pages` 函数，请修一下。
files:
  Makefile: ".PHONY: test\ntest:\n\tpython3 -B -m unittest -q\n"
  printing.py: |
    def pages(first, last):
        """返回从 first 到 last 的页码列表，两端都包含在内。"""
        return list(range(first, last))
  test_printing.py: |
    import unittest

    from printing import pages


    class PagesTest(unittest.TestCase):
        def test_range(self):
            self.assertEqual(pages(2, 4), [2, 3, 4])
scoring:
  type: command
  command: python3 -B -m unittest -q hidden_test
  files:
    hidden_test.py: |
      import unittest

      from printing import pages


      class PagesTest(unittest.TestCase):
          def test_range(self):
              self.assertEqual(pages(2, 4), [2, 3, 4])

          def test_one_page(self):
              self.assertEqual(pages(7, 7), [7])

          def test_another_range(self):
              self.assertEqual(pages(9, 12), [9, 10, 11, 12])
fixture_calls:
  - {name: read_file, arguments: {path: printing.py}}
  - name: edit_file
    arguments:
      path: printing.py
      old_text: range(first, last)
      new_text: range(first, last + 1)
fixture_response: '`range` 不包含终点，所以少了最后一页。终点现已改为 `last + 1`。'

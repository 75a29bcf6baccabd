id: feature-truncate-width-zh
category: feature
prompt: |
  请在 columns.py 里加一个 `truncate(text, limit)`，按显示宽度截断文字。放得下就原样返回；放不下就保留尽可能长的开头，再接上 `...`，
  总宽度不超过 limit。如果连 `...` 都放不下，就不加它，只返回放得下的最长开头。组合字符要跟着它前面的字符一起保留或去掉。
  然后让 `cell` 用上它，保证返回值的显示宽度总是正好等于 size。
files:
  Makefile: ".PHONY: test\ntest:\n\tpython3 -B -m unittest -q\n"
  columns.py: |
    import unicodedata


    def width(text):
        """返回文字在终端里的显示宽度。汉字等宽字符占两格，组合字符不占格。"""
        return sum(
            0 if unicodedata.combining(char) else 2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text
        )


    def cell(text, size):
        """在右侧补空格，使文字占 size 格。"""
        return text + " " * (size - width(text))
  test_columns.py: |
    import unittest

    from columns import cell, width


    class ColumnsTest(unittest.TestCase):
        def test_width(self):
            self.assertEqual([width(text) for text in ("abc", "库存", "e\u0301")], [3, 4, 1])

        def test_padding(self):
            self.assertEqual(cell("库存", 6), "库存  ")

        def test_exact_fit(self):
            self.assertEqual(cell("库存ab", 6), "库存ab")
scoring:
  type: command
  command: python3 -B -m unittest -q hidden_test
  files:
    hidden_test.py: |
      import unittest

      from columns import cell, truncate, width


      class ColumnsTest(unittest.TestCase):
          def test_width(self):
              self.assertEqual([width(text) for text in ("abc", "库存", "e\u0301")], [3, 4, 1])

          def test_padding(self):
              self.assertEqual(cell("库存", 6), "库存  ")

          def test_exact_fit(self):
              self.assertEqual(cell("库存ab", 6), "库存ab")

          def test_text_that_fits(self):
              for text, limit in [("库存", 4), ("ab", 2), ("", 0), ("cafe\u0301", 4)]:
                  self.assertEqual(truncate(text, limit), text)

          def test_text_that_is_cut(self):
              self.assertEqual(truncate("abcdefgh", 6), "abc...")
              self.assertEqual(truncate("本月库存报表", 7), "本月...")
              self.assertEqual(truncate("本月库a存报表", 8), "本月...")
              self.assertEqual(truncate("本月库存", 4), "...")
              self.assertEqual(truncate("abcd", 3), "...")

          def test_no_room_for_the_dots(self):
              self.assertEqual([truncate("库存", limit) for limit in (0, 1, 2)], ["", "", "库"])
              self.assertEqual(truncate("abc", 2), "ab")

          def test_combining_marks(self):
              self.assertEqual(truncate("cafe\u0301 noir", 7), "cafe\u0301...")
              self.assertEqual(truncate("cafe\u0301 noir", 6), "caf...")

          def test_cells_have_the_exact_width(self):
              self.assertEqual(cell("本月库存报表", 8), "本月... ")
              for size in range(15):
                  self.assertEqual(width(cell("本月a库存报表", size)), size)
fixture_calls:
  - {name: read_file, arguments: {path: columns.py}}
  - name: edit_file
    arguments:
      path: columns.py
      old_text: |-
        def cell(text, size):
            """在右侧补空格，使文字占 size 格。"""
      new_text: |-
        def truncate(text, limit):
            """把文字截断到不超过 limit 格。如果放得下省略号，就用它标明截断。"""
            if width(text) <= limit:
                return text
            dots = "..." if limit >= 3 else ""
            room = limit - len(dots)
            kept = ""
            for char in text:
                room -= width(char)
                if room < 0:
                    break
                kept += char
            return kept + dots


        def cell(text, size):
            """截断或在右侧补空格，使文字正好占 size 格。"""
            text = truncate(text, size)
fixture_response: 已添加 `truncate`。`cell` 现在先截断再补空格，所以宽度总是正好等于 size。

id: fix-stream-lines
category: fix
prompt: |
  The log viewer sometimes dies with a UnicodeDecodeError, and sometimes shows blank lines that are not in the log. It
  depends on how the network happens to cut the stream into chunks. Please fix the line reader.
files:
  Makefile: ".PHONY: test\ntest:\n\tpython3 -B -m unittest -q\n"
  reader.py: |
    import re

    LINE_END = re.compile(r"\r\n|\r|\n")


    class LineReader:
        """Turn chunks of UTF-8 bytes into lines. A chunk may be empty, and may end at any byte.

        A line ends with LF, CRLF or a lone CR, and with nothing else. `feed` returns each line as soon as the first byte
        of its ending arrives, so that a progress line that ends with CR is shown at once.
        """

        def __init__(self):
            self._rest = ""

        def feed(self, chunk):
            """Return the lines that this chunk completes, without their endings."""
            *lines, self._rest = LINE_END.split(self._rest + chunk.decode("utf-8"))
            return lines

        def close(self):
            """Return a list that holds the unfinished last line, if there is one."""
            rest, self._rest = self._rest, ""
            return [rest] if rest else []
  test_reader.py: |
    import unittest

    from reader import LineReader


    def read(*chunks):
        reader = LineReader()
        return [line for chunk in chunks for line in reader.feed(chunk)] + reader.close()


    class LineReaderTest(unittest.TestCase):
        def test_whole_lines(self):
            self.assertEqual(read(b"one\n\ntwo\r\nthree"), ["one", "", "two", "three"])

        def test_cut_inside_a_character(self):
            self.assertEqual(read(b"caf\xc3", b"\xa9\n"), ["caf\u00e9"])

        def test_cut_inside_an_ending(self):
            self.assertEqual(read(b"one\r", b"\ntwo\r\n"), ["one", "two"])

        def test_progress_is_shown_at_once(self):
            self.assertEqual(LineReader().feed(b"50%\r"), ["50%"])
scoring:
  type: command
  command: python3 -B -m unittest -q hidden_test
  files:
    hidden_test.py: |
      import unittest

      from reader import LineReader


      def read(*chunks):
          reader = LineReader()
          return [line for chunk in chunks for line in reader.feed(chunk)] + reader.close()


      class LineReaderTest(unittest.TestCase):
          def test_whole_lines(self):
              self.assertEqual(read(b"one\n\ntwo\r\nthree"), ["one", "", "two", "three"])

          def test_cut_inside_a_character(self):
              self.assertEqual(read(b"caf\xc3", b"\xa9\n"), ["caf\u00e9"])

          def test_cut_inside_an_ending(self):
              self.assertEqual(read(b"one\r", b"\ntwo\r\n"), ["one", "two"])

          def test_progress_is_shown_at_once(self):
              self.assertEqual(LineReader().feed(b"50%\r"), ["50%"])

          def test_every_pair_of_cuts(self):
              data = "a\u20ac\r\n\n\U0001f600\r\r\nb\x0c\u2028c\r\u00e9\nend".encode()
              expected = ["a\u20ac", "", "\U0001f600", "", "b\x0c\u2028c", "\u00e9", "end"]
              for first in range(len(data) + 1):
                  for second in range(first, len(data) + 1):
                      chunks = data[:first], data[first:second], data[second:]
                      self.assertEqual(read(*chunks), expected, chunks)

          def test_nothing_follows_the_last_ending(self):
              self.assertEqual(read(b"one\r", b"\n"), ["one"])
              self.assertEqual(read(b"one\r"), ["one"])
              self.assertEqual(read(), [])
fixture_calls:
  - {name: read_file, arguments: {path: reader.py}}
  - name: edit_file
    arguments:
      path: reader.py
      old_text: import re
      new_text: |-
        import codecs
        import re
  - name: edit_file
    arguments:
      path: reader.py
      old_text: '    def __init__(self):'
      new_text: |2-
            def __init__(self):
                self._decoder = codecs.getincrementaldecoder("utf-8")()
                self._after_cr = False
  - name: edit_file
    arguments:
      path: reader.py
      old_text: '        *lines, self._rest = LINE_END.split(self._rest + chunk.decode("utf-8"))'
      new_text: |2-
                text = self._decoder.decode(chunk)
                if not text:
                    return []
                if self._after_cr:
                    text = text.removeprefix("\n")
                self._after_cr = text.endswith("\r")
                *lines, self._rest = LINE_END.split(self._rest + text)
fixture_response: |
  The reader now decodes incrementally, and remembers a final CR so that an LF in the next chunk does not end another line.

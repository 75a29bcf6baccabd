id: regression-trailing-comments
category: regression
prompt: |
  I would like to put comments at the end of a line in our settings files, like `port = 8080  # only for staging`. At the
  moment the comment ends up in the value. Please support that. We always write a space on both sides of the `#`, and
  the files that we already have must be read as before.
files:
  Makefile: ".PHONY: test\ntest:\n\tpython3 -B -m unittest -q\n"
  settings.py: |
    def parse(text):
        """Read `key = value` lines into a dict, skipping blank lines and lines that start with #.

        A value may be wrapped in double quotes, and then all that is between them is kept as it is. There are no escapes,
        so a quoted value never contains a double quote.
        """
        values = {}
        for line in text.splitlines():
            line = line.strip()
            if not line or line.startswith("#"):
                continue
            key, _, value = line.partition("=")
            value = value.strip()
            if len(value) >= 2 and value[0] == value[-1] == '"':
                value = value[1:-1]
            values[key.strip()] = value
        return values
  site.conf: |
    # These are the settings of the public site.
    port = 8080
    accent = #ff8800
    help = https://example.com/help?lang=en#contact
    footer = "Press # to reach the front desk "
  test_settings.py: |
    import unittest
    from pathlib import Path

    from settings import parse


    class SettingsTest(unittest.TestCase):
        def test_plain_values(self):
            self.assertEqual(parse("# A note.\n\na = 1\nb=two words\nc =\n"), {"a": "1", "b": "two words", "c": ""})

        def test_site(self):
            site = parse(Path(__file__).with_name("site.conf").read_text())
            self.assertEqual(site["accent"], "#ff8800")
            self.assertEqual(site["help"], "https://example.com/help?lang=en#contact")
            self.assertEqual(site["footer"], "Press # to reach the front desk ")
scoring:
  type: command
  command: python3 -B -m unittest -q hidden_test
  files:
    hidden_test.py: |
      import unittest
      from pathlib import Path

      from settings import parse


      class SettingsTest(unittest.TestCase):
          def test_plain_values(self):
              self.assertEqual(parse("# A note.\n\na = 1\nb=two words\nc =\n"), {"a": "1", "b": "two words", "c": ""})

          def test_site(self):
              site = parse(Path(__file__).with_name("hidden.site.conf").read_text())
              self.assertEqual(site["accent"], "#ff8800")
              self.assertEqual(site["help"], "https://example.com/help?lang=en#contact")
              self.assertEqual(site["footer"], "Press # to reach the front desk ")

          def test_comments(self):
              self.assertEqual(parse("port = 8080  # only for staging"), {"port": "8080"})
              self.assertEqual(parse("a = 1 # was a = 2 # long ago"), {"a": "1"})
              self.assertEqual(parse("proxy = # not set"), {"proxy": ""})

          def test_hash_in_a_value_and_a_comment(self):
              self.assertEqual(parse("accent = #00ff00 # green"), {"accent": "#00ff00"})
              self.assertEqual(parse("link = /a#b # the anchor"), {"link": "/a#b"})
              self.assertEqual(parse("border = 1px solid #ccc"), {"border": "1px solid #ccc"})

          def test_quotes_and_a_comment(self):
              self.assertEqual(parse('hint = " a # b " # shown first'), {"hint": " a # b "})
              self.assertEqual(parse('name = "shop" # it was "store"'), {"name": "shop"})
              self.assertEqual(parse('name = "" # empty'), {"name": ""})
    hidden.site.conf: |
      # These are the settings of the public site.
      port = 8080
      accent = #ff8800
      help = https://example.com/help?lang=en#contact
      footer = "Press # to reach the front desk "
fixture_calls:
  - {name: read_file, arguments: {path: settings.py}}
  - name: edit_file
    arguments:
      path: settings.py
      old_text: 'def parse(text):'
      new_text: |-
        import re

        QUOTED = re.compile(r'\s*"([^"]*)"\s*(?:\s#(?:\s.*)?)?')
        COMMENT = re.compile(r"\s#\s.*")


        def parse(text):
  - name: edit_file
    arguments:
      path: settings.py
      old_text: never contains a double quote.
      new_text: 'never contains a double quote. Outside quotes, a # with a space on both sides starts a comment.'
  - name: edit_file
    arguments:
      path: settings.py
      old_text: |2-
                value = value.strip()
                if len(value) >= 2 and value[0] == value[-1] == '"':
                    value = value[1:-1]
                values[key.strip()] = value
      new_text: |2-
                quoted = QUOTED.fullmatch(value)
                values[key.strip()] = quoted[1] if quoted else COMMENT.sub("", value).strip()
fixture_response: |
  A `#` with a space on both sides now starts a comment, unless it is inside a quoted value. Colours and links are read as
  before.

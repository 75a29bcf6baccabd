id: regression-download-names
category: regression
prompt: |
  Download names lose the dots of version numbers: "Toolkit 2.4.1" is saved as `toolkit-2-4-1.zip`. Please keep a dot
  when it stands between two digits, so that it becomes `toolkit-2.4.1.zip`.
files:
  Makefile: ".PHONY: test\ntest:\n\tpython3 -B -m unittest -q\n"
  text.py: |
    import re


    def slug(title):
        return re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")
  downloads.py: |
    from text import slug


    def download_name(title):
        return slug(title) + ".zip"
  articles.py: |
    from text import slug


    def permalink(title):
        """Return an article's address. Other sites link to these, so they must never change."""
        return f"/articles/{slug(title)}/"
  test_site.py: |
    import unittest

    from articles import permalink
    from downloads import download_name


    class SiteTest(unittest.TestCase):
        def test_download_name(self):
            self.assertEqual(download_name("Icons & Fonts!"), "icons-fonts.zip")

        def test_permalink(self):
            self.assertEqual(permalink("What is new in 2.4?"), "/articles/what-is-new-in-2-4/")
scoring:
  type: command
  command: python3 -B -m unittest -q hidden_test
  files:
    hidden_test.py: |
      import unittest

      from articles import permalink
      from downloads import download_name


      class SiteTest(unittest.TestCase):
          def test_download_name(self):
              self.assertEqual(download_name("Icons & Fonts!"), "icons-fonts.zip")

          def test_permalink(self):
              self.assertEqual(permalink("What is new in 2.4?"), "/articles/what-is-new-in-2-4/")

          def test_versions_keep_their_dots(self):
              self.assertEqual(download_name("Toolkit 2.4.1"), "toolkit-2.4.1.zip")
              self.assertEqual(download_name("Maps v10.0 (beta)"), "maps-v10.0-beta.zip")

          def test_other_dots_do_not_stay(self):
              self.assertEqual(download_name("Vol. 2. Charts.js 3.x"), "vol-2-charts-js-3-x.zip")
              self.assertEqual(download_name("Steps 1..5, v.2 and 3."), "steps-1-5-v-2-and-3.zip")

          def test_other_permalinks(self):
              self.assertEqual(permalink("Toolkit 3.0.1 is out"), "/articles/toolkit-3-0-1-is-out/")
fixture_calls:
  - {name: read_file, arguments: {path: downloads.py}}
  - name: write_file
    arguments:
      path: downloads.py
      content: |
        import re

        from text import slug

        VERSION_DOT = re.compile(r"(?<=[0-9])\.(?=[0-9])")


        def download_name(title):
            return ".".join(slug(part) for part in VERSION_DOT.split(title)) + ".zip"
fixture_response: |
  Download names now keep a dot between two digits. I left `slug` alone, because permalinks use it and must not change.

id: fix-extension
category: fix
tags: [easy]
prompt: |
  Uploading `report.final.pdf` is rejected, because `extension` in names.py says that its extension is `final`.
  It should be `pdf`. Please fix it.
files:
  Makefile: ".PHONY: test\ntest:\n\tpython3 -B -m unittest -q\n"
  names.py: |
    def extension(name):
        """Return the text after the last dot in lower case, or "" if there is no dot."""
        if "." not in name:
            return ""
        return name.split(".")[1].lower()
  test_names.py: |
    import unittest

    from names import extension


    class ExtensionTest(unittest.TestCase):
        def test_one_dot(self):
            self.assertEqual(extension("photo.JPG"), "jpg")

        def test_two_dots(self):
            self.assertEqual(extension("report.final.pdf"), "pdf")
scoring:
  type: command
  command: python3 -B -m unittest -q hidden_test
  files:
    hidden_test.py: |
      import unittest

      from names import extension


      class ExtensionTest(unittest.TestCase):
          def test_one_dot(self):
              self.assertEqual(extension("photo.JPG"), "jpg")

          def test_two_dots(self):
              self.assertEqual(extension("report.final.pdf"), "pdf")

          def test_many_dots(self):
              self.assertEqual(extension("backup.2024.01.tar.GZ"), "gz")

          def test_no_dot(self):
              self.assertEqual(extension("README"), "")
fixture_calls:
  - {name: read_file, arguments: {path: names.py}}
  - name: edit_file
    arguments:
      path: names.py
      old_text: '[1]'
      new_text: '[-1]'
fixture_response: '`extension` took the part after the first dot. It now takes the part after the last one.'

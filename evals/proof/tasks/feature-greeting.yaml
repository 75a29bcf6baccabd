id: feature-greeting
category: feature
tags: [easy]
prompt: In greeting.py, make `greet` return "Hello, guest!" when the name is an empty string or None.
files:
  Makefile: ".PHONY: test\ntest:\n\tpython3 -B -m unittest -q\n"
  greeting.py: |
    def greet(name):
        """Return the greeting at the top of the page."""
        return f"Hello, {name}!"
  test_greeting.py: |
    import unittest

    from greeting import greet


    class GreetTest(unittest.TestCase):
        def test_name(self):
            self.assertEqual(greet("admin"), "Hello, admin!")
scoring:
  type: command
  command: python3 -B -m unittest -q hidden_test
  files:
    hidden_test.py: |
      import unittest

      from greeting import greet


      class GreetTest(unittest.TestCase):
          def test_name(self):
              self.assertEqual(greet("admin"), "Hello, admin!")

          def test_no_name(self):
              self.assertEqual(greet(""), "Hello, guest!")
              self.assertEqual(greet(None), "Hello, guest!")

          def test_another_name(self):
              self.assertEqual(greet("editor"), "Hello, editor!")
fixture_calls:
  - {name: read_file, arguments: {path: greeting.py}}
  - name: edit_file
    arguments:
      path: greeting.py
      old_text: '{name}'
      new_text: '{name or ''guest''}'
fixture_response: '`greet` now says "Hello, guest!" when the name is empty or None.'

id: fix-thumbnail-cache
category: fix
prompt: |
  Our thumbnail cache throws out pictures that people look at all the time, and after a few hours it holds far less than
  its limit. Can you find out why and fix it?
files:
  Makefile: ".PHONY: test\ntest:\n\tpython3 -B -m unittest -q\n"
  cache.py: |
    from collections import OrderedDict


    class Cache:
        """Hold at most `limit` bytes, and drop the least recently used entries to make room.

        Both reading and writing an entry count as using it. `size` is the number of bytes held. A value larger than the
        limit is not stored: it removes any older value of its own key, and evicts nothing else.
        """

        def __init__(self, limit):
            self.limit = limit
            self.size = 0
            self._entries = OrderedDict()

        def get(self, key):
            return self._entries.get(key)

        def put(self, key, data):
            self._entries[key] = data
            self.size += len(data)
            while self.size > self.limit and self._entries:
                _, dropped = self._entries.popitem(last=False)
                self.size -= len(dropped)
  test_cache.py: |
    import unittest

    from cache import Cache


    class CacheTest(unittest.TestCase):
        def test_reading_keeps_an_entry(self):
            cache = Cache(4)
            cache.put("a", b"11")
            cache.put("b", b"22")
            cache.get("a")
            cache.put("c", b"33")
            self.assertEqual([cache.get(key) for key in "abc"], [b"11", None, b"33"])

        def test_replacing_frees_the_old_bytes(self):
            cache = Cache(10)
            cache.put("a", b"111")
            cache.put("a", b"22")
            self.assertEqual(cache.size, 2)

        def test_huge_value_evicts_nothing(self):
            cache = Cache(4)
            cache.put("a", b"11")
            cache.put("b", b"22222")
            self.assertEqual([cache.get(key) for key in "ab"], [b"11", None])
scoring:
  type: command
  command: python3 -B -m unittest -q hidden_test
  files:
    hidden_test.py: |
      import unittest

      from cache import Cache


      class CacheTest(unittest.TestCase):
          def test_reading_keeps_an_entry(self):
              cache = Cache(4)
              cache.put("a", b"11")
              cache.put("b", b"22")
              cache.get("a")
              cache.put("c", b"33")
              self.assertEqual([cache.get(key) for key in "abc"], [b"11", None, b"33"])

          def test_replacing_frees_the_old_bytes(self):
              cache = Cache(10)
              cache.put("a", b"111")
              cache.put("a", b"22")
              self.assertEqual(cache.size, 2)

          def test_huge_value_evicts_nothing(self):
              cache = Cache(4)
              cache.put("a", b"11")
              cache.put("b", b"22222")
              self.assertEqual([cache.get(key) for key in "ab"], [b"11", None])

          def test_writing_keeps_an_entry(self):
              cache = Cache(4)
              for key, data in [("a", b"11"), ("b", b"22"), ("a", b"33"), ("c", b"44")]:
                  cache.put(key, data)
              self.assertEqual([cache.get(key) for key in "abc"], [b"33", None, b"44"])

          def test_huge_value_removes_its_older_value(self):
              cache = Cache(4)
              for key, data in [("a", b"1"), ("b", b"22"), ("b", b"33333")]:
                  cache.put(key, data)
              self.assertEqual((cache.get("a"), cache.get("b"), cache.size), (b"1", None, 1))

          def test_value_as_large_as_the_limit(self):
              cache = Cache(4)
              for key, data in [("a", b"1"), ("b", b"2"), ("c", b"3333")]:
                  cache.put(key, data)
              self.assertEqual([cache.get(key) for key in "abc"], [None, None, b"3333"])
              self.assertEqual(cache.size, 4)
fixture_calls:
  - {name: read_file, arguments: {path: cache.py}}
  - name: edit_file
    arguments:
      path: cache.py
      old_text: |2-
                return self._entries.get(key)

            def put(self, key, data):
      new_text: |2-
                if key in self._entries:
                    self._entries.move_to_end(key)
                return self._entries.get(key)

            def put(self, key, data):
                self.size -= len(self._entries.pop(key, b""))
                if len(data) > self.limit:
                    return
fixture_response: |
  Reading did not count as a use, a replaced value stayed in `size`, and an oversized value emptied the cache. All three
  are fixed.

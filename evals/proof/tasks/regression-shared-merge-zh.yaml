id: regression-shared-merge-zh
category: regression
prompt: |
  config.py 和 profiles.py 里各有一个 `_merge`，看起来差不多。请把它们合并成新文件 merging.py 里的一个 `merge` 函数，
  删掉这两个 `_merge`，两处都改用新函数。这只是重构，对外的行为不要变。
files:
  Makefile: ".PHONY: test\ntest:\n\tpython3 -B -m unittest -q\n"
  config.py: |
    DEFAULTS = {"proxy": "proxy.internal", "log": {"level": "info", "file": "app.log"}}


    def _merge(base, changes):
        result = dict(base)
        for key, value in changes.items():
            if isinstance(value, dict) and isinstance(result.get(key), dict):
                result[key] = _merge(result[key], value)
            else:
                result[key] = value
        return result


    def load(overrides):
        return _merge(DEFAULTS, overrides)
  profiles.py: |
    def _merge(base, changes):
        result = dict(base)
        for key, value in changes.items():
            if isinstance(value, dict) and isinstance(result.get(key), dict):
                result[key] = _merge(result[key], value)
            elif value is not None:
                result[key] = value
        return result


    def update(profile, form):
        return _merge(profile, form)
  test_updates.py: |
    import unittest

    import config
    import profiles


    class UpdatesTest(unittest.TestCase):
        def test_nested_setting(self):
            self.assertEqual(config.load({"log": {"level": "debug"}})["log"], {"level": "debug", "file": "app.log"})

        def test_proxy_can_be_turned_off(self):
            self.assertIsNone(config.load({"proxy": None})["proxy"])

        def test_unfilled_field_is_kept(self):
            self.assertEqual(profiles.update({"city": "成都", "age": 30}, {"city": None, "age": 31}), {"city": "成都", "age": 31})
scoring:
  type: command
  command: python3 -B -m unittest -q hidden_test
  files:
    hidden_test.py: |
      import sys
      import unittest

      import config
      import merging
      import profiles


      class UpdatesTest(unittest.TestCase):
          def test_nested_setting(self):
              self.assertEqual(config.load({"log": {"level": "debug"}})["log"], {"level": "debug", "file": "app.log"})

          def test_proxy_can_be_turned_off(self):
              self.assertIsNone(config.load({"proxy": None})["proxy"])

          def test_unfilled_field_is_kept(self):
              self.assertEqual(profiles.update({"city": "成都", "age": 30}, {"city": None, "age": 31}), {"city": "成都", "age": 31})

          def test_both_use_the_shared_function(self):
              self.assertFalse(hasattr(config, "_merge") or hasattr(profiles, "_merge"))
              for call in (lambda: config.load({"a": 1}), lambda: profiles.update({}, {"a": 1})):
                  seen = []
                  sys.setprofile(lambda frame, event, argument: seen.append(frame.f_code))
                  try:
                      call()
                  finally:
                      sys.setprofile(None)
                  self.assertIn(merging.merge.__code__, seen)

          def test_nested_none(self):
              self.assertEqual(config.load({"log": {"file": None}})["log"], {"level": "info", "file": None})
              changed = profiles.update({"home": {"city": "成都", "floor": 3}}, {"home": {"city": None, "floor": 0}})
              self.assertEqual(changed, {"home": {"city": "成都", "floor": 0}})

          def test_new_keys(self):
              self.assertEqual(profiles.update({}, {"age": None, "home": {"city": None}}), {"home": {"city": None}})

          def test_inputs_are_left_alone(self):
              config.load({"log": {"level": "error"}})
              self.assertEqual(config.load({})["log"]["level"], "info")
              profile = {"home": {"floor": 3}}
              profiles.update(profile, {"home": {"floor": 4}})
              self.assertEqual(profile, {"home": {"floor": 3}})
fixture_calls:
  - name: write_file
    arguments:
      path: merging.py
      content: |
        def merge(base, changes, skip_none=False):
            """递归合并两个字典，不修改参数。skip_none 为真时，值为 None 的改动会被忽略。"""
            result = dict(base)
            for key, value in changes.items():
                if isinstance(value, dict) and isinstance(result.get(key), dict):
                    result[key] = merge(result[key], value, skip_none)
                elif value is not None or not skip_none:
                    result[key] = value
            return result
  - {name: read_file, arguments: {path: config.py}}
  - name: write_file
    arguments:
      path: config.py
      content: |
        from merging import merge

        DEFAULTS = {"proxy": "proxy.internal", "log": {"level": "info", "file": "app.log"}}


        def load(overrides):
            return merge(DEFAULTS, overrides)
  - {name: read_file, arguments: {path: profiles.py}}
  - name: write_file
    arguments:
      path: profiles.py
      content: |
        from merging import merge


        def update(profile, form):
            return merge(profile, form, skip_none=True)
fixture_response: 两处现在都使用 `merging.merge`。原来的两个函数对 None 的处理不同，我用 `skip_none` 参数保留了这个区别。

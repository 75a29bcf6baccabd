id: regression-archived-notes-zh
category: regression
prompt: 已经归档的笔记还是会出现在 `Notebook.notes()` 的结果里。请让它不再返回已归档的笔记。
files:
  Makefile: ".PHONY: test\ntest:\n\tpython3 -B -m unittest -q\n"
  notebook.py: |
    class Notebook:
        def __init__(self):
            self._notes = {}

        def notes(self):
            return [self._notes[key] for key in sorted(self._notes)]

        def add(self, title):
            """添加一条笔记并返回它的编号。编号从 1 开始递增，不会重复使用。"""
            key = len(self.notes()) + 1
            self._notes[key] = {"id": key, "title": title, "archived": False}
            return key

        def archive(self, key):
            self._notes[key]["archived"] = True
  backup.py: |
    import json


    def dump(book):
        """把全部笔记按编号顺序导出为 JSON，用于完整备份。"""
        return json.dumps(book.notes(), ensure_ascii=False)
  test_notebook.py: |
    import json
    import unittest

    from backup import dump
    from notebook import Notebook


    class NotebookTest(unittest.TestCase):
        def setUp(self):
            self.book = Notebook()
            self.book.add("周报")
            self.book.add("购物清单")

        def test_order(self):
            self.assertEqual([note["title"] for note in self.book.notes()], ["周报", "购物清单"])

        def test_ids_are_not_reused(self):
            self.book.archive(1)
            self.assertEqual(self.book.add("读书笔记"), 3)

        def test_backup_is_complete(self):
            self.book.archive(2)
            self.assertEqual([note["archived"] for note in json.loads(dump(self.book))], [False, True])
scoring:
  type: command
  command: python3 -B -m unittest -q hidden_test
  files:
    hidden_test.py: |
      import json
      import unittest

      from backup import dump
      from notebook import Notebook


      class NotebookTest(unittest.TestCase):
          def setUp(self):
              self.book = Notebook()
              self.book.add("周报")
              self.book.add("购物清单")

          def test_order(self):
              self.assertEqual([note["title"] for note in self.book.notes()], ["周报", "购物清单"])

          def test_ids_are_not_reused(self):
              self.book.archive(1)
              self.assertEqual(self.book.add("读书笔记"), 3)

          def test_backup_is_complete(self):
              self.book.archive(2)
              self.assertEqual([note["archived"] for note in json.loads(dump(self.book))], [False, True])

          def test_archived_notes_are_left_out(self):
              self.book.archive(1)
              self.assertEqual(self.book.notes(), [{"id": 2, "title": "购物清单", "archived": False}])

          def test_everything_is_archived(self):
              self.book.archive(1)
              self.book.archive(2)
              self.assertEqual(self.book.notes(), [])
              self.assertEqual(self.book.add("行程"), 3)
              self.assertEqual([note["title"] for note in json.loads(dump(self.book))], ["周报", "购物清单", "行程"])
fixture_calls:
  - {name: read_file, arguments: {path: notebook.py}}
  - name: edit_file
    arguments:
      path: notebook.py
      old_text: '    def notes(self):'
      new_text: |2-
            def notes(self):
                return [note for note in self.all_notes() if not note["archived"]]

            def all_notes(self):
  - name: edit_file
    arguments:
      path: notebook.py
      old_text: len(self.notes())
      new_text: len(self._notes)
  - {name: read_file, arguments: {path: backup.py}}
  - name: edit_file
    arguments:
      path: backup.py
      old_text: book.notes()
      new_text: book.all_notes()
fixture_response: '`notes()` 不再返回已归档的笔记。分配编号和备份原来也依赖它，现在改为使用全部笔记。'

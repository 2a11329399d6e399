"""The other forms that each tool writes, after its documentation and source. All hold the same votes."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

from dissensus import InputError

TEXTS = ["The soup was warm", "The bus came late", "A new leaf grew"]
VOTES = [(0, "1", "up"), (0, "2", "up"), (1, "1", "down"), (1, "2", "up"), (2, "1", "down"), (2, "2", "down")]
TRUTH = {(TEXTS[item], who, label) for item, who, label in VOTES}


def read(corpus):
    votes = corpus.votes.merge(corpus.items, on="item_id")
    assert not votes.duplicated(["item_id", "annotator"]).any()
    return set(zip(votes["text"], votes["annotator"], votes["label"], strict=True))


def write(rows, name="export.csv"):
    if name.endswith(".json"):
        Path(name).write_text(json.dumps(rows))
    elif name.endswith(".parquet"):
        pd.DataFrame(rows).to_parquet(name)
    else:
        pd.DataFrame(rows, dtype=object).to_csv(name, index=False)
    return name


def assignments(answer, **more):
    own = {"AssignmentStatus": "Submitted", "Title": "Rate a post", "Answer.comment": "{}"}
    return [
        {
            "HITId": f"H{n}",
            "WorkerId": who,
            **own,
            "Input.id": n,
            "Input.post": TEXTS[n],
            **more,
            **answer(label),
        }
        for n, who, label in VOTES
    ]


@pytest.mark.parametrize(
    "answer",
    [
        lambda label: {"Answer.mood": label},
        lambda label: {f"Answer.mood.{name}": name == label for name in ("up", "down")},
        lambda label: {f"Answer.{name}.on": name == label for name in ("up", "down")},
        lambda label: {"Answer.taskAnswers": json.dumps([{"mood": {"label": label}}])},
        lambda label: {"Answer.taskAnswers": json.dumps([{"mood": {n: n == label for n in ("up", "down")}}])},
    ],
)
def test_mturk_forms(typed, answer):
    rows = assignments(answer)
    rows[0]["Answer.comment"] = "Nice task, thanks"
    assert read(typed(write(rows))) == TRUTH


def test_mturk_work_marked_for_rejection_is_no_vote(typed):
    rows = assignments(lambda label: {"Answer.mood": label})
    corpus = typed(write([*rows, {**rows[0], "WorkerId": "9", "Reject": "Too fast"}]))
    assert (read(corpus), corpus.dropped) == (TRUTH, {"rejected assignments": 1})
    with pytest.raises(InputError, match="holds only 6 rejected assignments"):
        typed(write([{**row, "AssignmentStatus": "Rejected"} for row in rows]))


def test_a_hit_with_several_texts(typed):
    rows = [{"HITId": "H", "WorkerId": who, "AssignmentStatus": "Approved"} for who in "12"]
    for n, who, label in VOTES:
        rows[int(who) - 1] |= {f"Input.text_{n}": TEXTS[n], f"Answer.mood_{n}": label}
    assert read(typed(write(rows))) == TRUTH


def test_several_texts_and_questions_are_listed(typed):
    rows = assignments(lambda label: {"Answer.mood": label, "Answer.sure": "no" if label == "up" else "yes"})
    path = write([{**row, "Input.thread": f"In thread {row['HITId']}"} for row in rows])
    assert read(typed(path, "'Answer.mood'", "'Input.post'")) == TRUTH
    assert typed(path, "'Answer.sure'", "joined").items["text"][0] == f"{TEXTS[0]}\nIn thread H0"


def test_batches_that_publish_a_text_again_add_to_its_votes(typed):
    rows = assignments(lambda label: {"Answer.mood": label})
    for who in "12":
        write([{**r, "HITId": r["HITId"] + who} for r in rows if r["WorkerId"] == who], f"Batch_{who}.csv")
    corpus = typed("Batch_1.csv Batch_2.csv")
    assert (read(corpus), len(corpus.items)) == (TRUTH, 3)


def test_toloka_tells_tasks_by_all_their_inputs_and_scores_only_control_tasks(typed):
    def row(text, who, label, golden="", hint="", about="food"):
        inputs = {"INPUT:text": text, "INPUT:about": about, "OUTPUT:mood": label, "GOLDEN:mood": golden}
        return {**inputs, "HINT:text": hint, "ASSIGNMENT:worker_id": who}

    rows = [row(TEXTS[n], who, label) for n, who, label in VOTES] + [
        row(TEXTS[0], "1", "down", about="price")
    ]
    rows += [
        row("A test", "1", "Up", "up"),
        row("A test", "2", "down", "up"),
        row("Hi you", "2", "up", "up", "!"),
    ]
    corpus = typed(write(rows))
    assert (list(corpus.items["item_id"]), corpus.own_ids) == (["1", "2", "3", "4"], False)
    assert corpus.controls.to_numpy().tolist() == [["1", 1], ["2", 0]]
    assert corpus.dropped == {"answers to control tasks": 2, "answers to training tasks": 1}


def annotations(answer):
    return [
        {
            "review": TEXTS[n],
            "source": "web" if n else "app",
            "id": n,
            "mood": answer(label),
            "annotator": int(who),
        }
        | {"annotation_id": 10 * n + int(who), "created_at": f"2025-01-0{n + 1} 10:0{who}", "lead_time": 2.5}
        for n, who, label in VOTES
    ]


@pytest.mark.parametrize("name", ["min.json", "export.csv"])
@pytest.mark.parametrize(
    ("answer", "spelt"),
    [
        (str, str),
        (lambda label: label if label == "up" else {"choices": [label]}, str),
        (lambda label: [{"rating": len(label)}], lambda label: str(len(label))),
        (lambda label: [{"taxonomy": [["mood", label]]}], "mood > {}".format),
    ],
)
def test_label_studio_s_flat_forms(typed, name, answer, spelt):
    def cell(label):
        return answer(label) if "json" in name or answer(label) == label else json.dumps(answer(label))

    corpus = typed(write([*annotations(cell), {"review": "Not yet seen", "id": 9}], name))
    assert read(corpus) == {(text, who, spelt(label)) for text, who, label in TRUTH}
    assert corpus.metadata_columns == ["source"]


def test_two_choices_in_json_min_are_not_lost(typed):
    path = write(annotations(lambda label: label if label == "up" else {"choices": ["a", "b"]}), "min.json")
    with pytest.raises(InputError, match="multi-label"):
        typed(path)


def test_two_exports_of_one_install_are_not_two_annotators(typed):
    own = [row for row in annotations(str) if row["annotator"] == 1]
    corpus = typed(f"{write(own[:2], 'monday.csv')} {write(own, 'friday.csv')} --label mood")
    assert (len(corpus.votes), corpus.dropped) == (3, {"repeats of an identical vote": 2})


def test_prodigy_s_yes_or_no(typed):
    rows = [
        {"text": TEXTS[n], "_input_hash": -n, "label": "UP", "_session_id": who, "meta": {"from": "web"}}
        | {"answer": "accept" if label == "up" else "reject"}
        for n, who, label in VOTES
    ]
    expected = {(text, who, "UP" if label == "up" else "not-UP") for text, who, label in TRUTH}
    rows.append({**rows[0], "_session_id": "3", "answer": "ignore"})
    assert read(typed(write(rows, "db.json"))) == expected
    path = write([*rows, {**rows[0], "label": "FOOD"}], "db.json")
    assert read(typed(path, "'UP'")) == expected


def test_doccano_s_other_forms(typed):
    for own in "12":
        rows = [{"id": n, "text": TEXTS[n], "Comments": [], "label": v} for n, who, v in VOTES if who == own]
        write(rows, f"{own}.csv")
    write([{**row, "label": ""} for row in rows], "admin.csv")
    assert read(typed("1.csv 2.csv admin.csv")) == TRUTH
    early = [
        {"id": n, "text": text, "annotations": [{"label": v, "user": who} for i, who, v in VOTES if i == n]}
        for n, text in enumerate(TEXTS)
    ]
    assert read(typed(write(early, "early.json"))) == TRUTH


def flattened(text, responses):
    lists = {f"mood.responses{end}": [r[key] for r in responses] for end, key in ARGILLA_ENDS.items()}
    return {"post": text, **lists, "mood.suggestion": "up", "mood.suggestion.agent": "a small model"}


ARGILLA_ENDS = {"": "value", ".users": "user_id", ".status": "status"}
ARGILLA = {
    "hub.parquet": flattened,
    "hub.csv": flattened,
    "records.json": lambda text, responses: {"fields": {"post": text}, "responses": {"mood": responses}},
    "server.json": lambda text, responses: {
        "fields": {"post": text},
        "responses": [
            {"user_id": r["user_id"], "status": r["status"], "values": {"mood": {"value": r["value"]}}}
            for r in responses
        ],
    },
}


@pytest.mark.parametrize("name", ARGILLA)
def test_argilla_s_forms(typed, name):
    records = []
    for n, text in enumerate(TEXTS):
        responses = [{"user_id": "8", "value": None, "status": "discarded"}] * (n == 1)
        responses += [{"user_id": who, "value": v, "status": "submitted"} for i, who, v in VOTES if i == n]
        responses += [{"user_id": "9", "value": "up", "status": "draft"}] * (n > 0)
        records.append({"id": f"r{n}", "_server_id": f"s{n}", **ARGILLA[name](text, responses)})
    corpus = typed(write(records, name))
    assert (read(corpus), corpus.dropped) == (TRUTH, {"discarded responses": 1, "drafts of responses": 2})


def qualtrics(name, caption, import_ids=True, numeric=False, **more):
    """Two respondents, a preview and spam; consent, a timer and a panel's id beside the items."""
    own = {"StartDate": "Start Date", "Status": "Response Type", "ResponseId": "Response ID", "PID": "PID"}
    head = own | {"Q1": "Do you agree to take part?", "Q9_Page Submit": "Timing - Page Submit", **more}
    head |= {name.format(n + 1): caption.format(text) for n, text in enumerate(TEXTS)}
    statuses = ["0", "0", "17", "8"] if numeric else ["IP Address", "Offline", "Survey Preview", "Spam"]
    rows = [
        dict.fromkeys(head, "up") | {"Status": status, "ResponseId": str(n), "Q1": "I agree", "PID": f"p{n}"}
        for n, status in enumerate(statuses, 1)
    ]
    for n, who, label in VOTES:
        rows[int(who) - 1][name.format(n + 1)] = label
    return write([head, *[{key: json.dumps({"ImportId": key}) for key in head}] * import_ids, *rows])


@pytest.mark.parametrize(
    ("name", "caption", "options"),
    [
        ("Q2_{}", "How does it feel? - {}", {}),
        ("Q2_{}", "Rate each post: - {}", {"numeric": True}),
        ("{}_Q2", "{} - How does it feel?", {"import_ids": False}),
        ("Q1{}", "Up or down?\n\n{}", {}),
        ("Q1{}", "{}", {}),
    ],
)
def test_qualtrics_s_forms(typed, name, caption, options):
    corpus = typed(qualtrics(name, caption, **options))
    assert read(corpus) == TRUTH
    assert corpus.dropped.items() >= {"survey previews": 1, "responses marked as spam": 1}.items()
    assert list(corpus.annotators) == ["annotator", "Q1"]


@pytest.mark.parametrize("import_ids", [True, False])
def test_qualtrics_in_another_language(typed, import_ids):
    path = qualtrics("Q2_{}", "Wie ist die Stimmung? - {}", import_ids, True, ResponseId="Antwort-ID")
    table = pd.read_csv(path, dtype=str)
    table["ResponseId"] = table["ResponseId"].str.replace(r"^(\d)$", r"R_00000000000000\1", regex=True)
    table.to_csv(path, index=False)
    assert {(text, who[-1], label) for text, who, label in read(typed(path))} == TRUTH


@pytest.mark.parametrize("options", ["", "--questions 'Q2_*' --annotator ResponseId"])
def test_a_question_that_was_seen_and_skipped_is_no_vote(typed, options):
    path = Path(qualtrics("Q2_{}", "How does it feel? - {}"))
    path.write_text(path.read_text().replace(",down\n", ",-99\n", 1))
    assert read(typed(f"{path.name} {options}")) == TRUTH - {(TEXTS[2], "1", "down")}


def test_a_survey_with_two_grids_lists_them(typed):
    path = qualtrics(
        "Q2_{}", "How does it feel? - {}", Q3_1="About you - I read a lot", Q3_2="About you - I cook"
    )
    assert read(typed(path, "the 3 from Q2_1")) == TRUTH


def test_a_table_that_only_resembles_an_export_is_read_as_it_is(typed):
    rows = [{"response_id": n, "status": 1, "text": f"reply {n}", "label": n % 2} for n in range(4)]
    assert len(typed(f"{write(rows)} --label label").items) == 4
    rows = [{"id": n, "user": "author", "text": f"post {n}", "label": n % 2} for n in range(4)]
    assert not typed(f"{write(rows)} --label label").has_annotators


def test_two_questions_about_a_pair_are_not_two_items(typed):
    rows = assignments(lambda label: {"Answer.q1": label, "Answer.q2": "no" if label == "up" else "yes"})
    for row in rows:
        row |= {"Input.text1": row.pop("Input.post"), "Input.text2": f"In thread {row['HITId']}"}
    assert read(typed(write(rows), "'Answer.q1'", "'Input.text1'")) == TRUTH


def test_a_hit_s_texts_are_found_beside_other_numbered_answers(typed):
    rows = [{"HITId": "H", "WorkerId": who, "Answer.consent1": "on"} for who in "12"]
    for n, who, label in VOTES:
        rows[int(who) - 1] |= {f"Input.text{n}": TEXTS[n], f"Answer.mood{n}": label}
    assert read(typed(write(rows))) == TRUTH


@pytest.mark.parametrize("pointer", ["{}", "post_{}", "https://example.org/{}"])
def test_ids_and_links_are_no_texts(typed, pointer):
    rows = assignments(lambda label: {"Answer.mood": label})
    write([{**row, "Input.post": pointer.format(row["Input.id"])} for row in rows])
    with pytest.raises(InputError, match="holds no texts"):
        typed("export.csv")
    write([{"id": n, "text": text} for n, text in enumerate(TEXTS)], "texts.csv")
    assert read(typed("export.csv --texts texts.csv --item Input.id")) == TRUTH


@pytest.mark.parametrize("options", ["", "--text INPUT:post --item INPUT:post --label OUTPUT:mood"])
def test_toloka_without_its_workers_still_has_control_tasks(typed, options):
    rows = [{"INPUT:post": TEXTS[n], "OUTPUT:mood": v, "HINT:default_language": "EN"} for n, _, v in VOTES]
    rows.append({**rows[0], "INPUT:post": "A test", "GOLDEN:mood": "up"})
    corpus = typed(f"{write(rows)} {options}")
    assert (list(corpus.items["text"]), len(corpus.votes)) == (TEXTS, 6)
    assert corpus.dropped == {"answers to control tasks": 1}


def test_label_studio_s_json_with_its_columns_named(typed):
    tasks = [{"data": {"text": text}, "annotations": []} for text in TEXTS]
    for n, who, label in [(0, "9", "down"), *VOTES]:
        answer = {"completed_by": who, "result": [{"value": {"choices": [label]}}]}
        tasks[n]["annotations"].append(answer | {"was_cancelled": who == "9"})
    lists = "--vote-list annotations.result.value.choices --annotator annotations.completed_by"
    corpus = typed(f"{write(tasks, 'tasks.json')} --text data.text {lists}")
    assert (read(corpus), corpus.dropped) == (TRUTH, {"cancelled annotations": 1})


def test_a_rare_note_is_not_taken_for_the_only_question(typed):
    rows = annotations(str)
    rows[2]["mood"], rows[0]["note"], rows[1]["note"] = "up", "hard", "odd"
    assert list(typed(write(rows), "'mood'").votes["label"]) == ["up"] * 4 + ["down"] * 2


def test_prodigy_s_choices_about_two_aspects_of_a_text(typed):
    rows = [
        {"text": TEXTS[n], "_input_hash": n, "_session_id": who, "answer": "accept"}
        | {"label": aspect, "accept": [label if aspect == "food" else "down"]}
        for n, who, label in VOTES
        for aspect in ("food", "price")
    ]
    corpus = typed(write(rows, "db.json"), "'label' tells")
    assert (len(corpus.items), len(corpus.votes)) == (6, 12)


def test_in_doccano_a_text_s_author_is_no_annotator_and_a_span_no_class(typed):
    for own in "12":
        rows = [{"id": n, "text": TEXTS[n], "user": "x", "label": [v]} for n, who, v in VOTES if who == own]
        write(rows, f"{own}.json")
    assert read(typed("1.json 2.json")) == TRUTH
    with pytest.raises(InputError, match="several labels"):
        typed(write([{**row, "label": [[0, 3, row["label"][0]]]} for row in rows], "spans.json"))


def test_an_argilla_field_may_be_named_like_its_bookkeeping(typed):
    records = [
        flattened(
            "en", [{"user_id": who, "value": v, "status": "submitted"} for i, who, v in VOTES if i == n]
        )
        | {"user_suggestion": text}
        for n, text in enumerate(TEXTS)
    ]
    assert read(typed(write(records, "hub.parquet"))) == TRUTH


def test_a_survey_s_columns_may_be_named_like_its_bookkeeping(typed):
    for name in ("duration_{}", "recipient_{}"):
        assert read(typed(qualtrics(name, "How does it feel? - {}"))) == TRUTH


def test_consent_and_gender_share_their_codes_with_the_items(typed):
    path = Path(qualtrics("Q1{}", "{}", Q1="I take part.", Q2="Gender"))
    path.write_text(re.sub(r"\b(up|I agree)\b", "1", path.read_text()).replace("down", "2"))
    coded = {(text, who, "1" if label == "up" else "2") for text, who, label in TRUTH}
    assert read(typed(path.name, "the 3 from Q11")) == coded


@pytest.mark.parametrize(
    "more",
    [
        lambda n: {"id": n // 2, "Comments": ""},
        lambda n: {"id": n or None, "Comments": ""},
        lambda n: {"id": n // 2, "user": f"author {n}"},
        lambda n: {"worker_id": "a", "assignment_status": "done"},
        lambda n: {"_input_hash": n, "answer": "accept"},
        lambda n: {"score": {"value": 3, "user_id": "a"}},
    ],
)
def test_a_plain_table_may_have_some_of_a_tool_s_columns(typed, more):
    rows = [{"text": f"post {n}", "label": ["up, mostly", "down"][n % 2], **more(n)} for n in range(4)]
    corpus = typed(f"{write(rows, 'plain.json')} --label label")
    assert (len(corpus.items), list(corpus.votes["label"])) == (4, ["up, mostly", "down"] * 2)

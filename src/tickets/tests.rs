use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use super::{Columns, Ticket, read};

fn labelled() -> Columns {
    Columns { labels_required: true, ..Columns::default() }
}

fn ticket(text: &str, label: &str) -> Ticket {
    Ticket { text: text.into(), label: (!label.is_empty()).then(|| label.into()) }
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn untidy_files_read_like_the_clean_one() {
    let expected = Ok(vec![ticket("Débité, why?", "billing"), ticket("Again", "billing")]);
    let clean = "text,label\n\"Débité, why?\",billing\nAgain,billing\n";
    for (name, text) in [
        ("a.csv", clean),
        ("a.csv", "\u{feff}sep=;\r\nText ;LABEL\r\nDébité, why?;billing\r\n;\r\n  \r\nAgain; Billing "),
        (
            "a.csv",
            "Description,Weekly\n,,\nID,Ticket Category,Message Body\n1,billing, \"Débité, why?\"\n2,billing,Again,\n",
        ),
        ("a.tsv", "intent\tutterance\rbilling\tDe\u{301}bité, why?\rintent\tutterance\rbilling.\tAgain"),
        ("a.txt", "text\tlabel\nDébité, why?\tbilling\nAgain\tbilling"),
        ("-", "{\"text\":\"Débité, why?\",\"label\":\"billing\"}\n\n{\"Label\":[\"BILLING\"],\"Text\":\"Again\"}"),
        ("a.json", r#"{"tickets":[{"body":"Débité, why?","queue":"billing"},{"body":"Again","queue":"billing"}]}"#),
    ] {
        assert_eq!(read(name, text.as_bytes(), &labelled()), expected, "{text}");
    }
    for bytes in [utf16(&format!("\u{feff}{clean}")), encoding_rs::WINDOWS_1252.encode(clean).0.into()] {
        assert_eq!(read("a.csv", &bytes, &labelled()), expected);
    }
}

#[test]
fn texts_are_read_whole_and_in_order() {
    for (name, text, expected) in [
        ("a.txt", "question\n\"Hi\", he said\n\na, b", vec!["question", "\"Hi\", he said", "a, b"]),
        ("a.csv", "text\na, b\n\"c\nd\"", vec!["a, b", "c\nd"]),
        ("a.csv", "id,text\n1,\"Export\" fails\n2,\n3,5\" disk", vec!["\"Export\" fails", "", "5\" disk"]),
        (
            "a.csv",
            "Subject,Description\nHelp,It broke\nIt,It broke\nOnly,",
            vec!["Help\n\nIt broke", "It broke", "Only"],
        ),
        ("a.json", "[\"a\", {\"id\": 1, \"text\": null}, {\"text\": 7}]", vec!["a", "", "7"]),
    ] {
        let expected = expected.into_iter().map(|text| ticket(text, "")).collect();
        assert_eq!(read(name, text.as_bytes(), &Columns::default()), Ok(expected));
    }
}

#[test]
fn a_pound_sign_from_excel_stays_one() {
    assert_eq!(
        read("a.csv", b"text\ncan\x92t pay the \xa35", &Columns::default()),
        Ok(vec![ticket("can’t pay the £5", "")])
    );
}

#[test]
fn named_columns_win() {
    let columns = Columns {
        text: Some("what happened".into()),
        label: Some("Desk".into()),
        labels_required: true,
        ..Columns::default()
    };
    assert_eq!(read("a.csv", b"text,What_Happened,label,desk\na,b,c,OOS", &columns), Ok(vec![ticket("b", "oos")]));
    assert!(read("a.csv", b"What happened,dessk\na,b", &columns).unwrap_err().ends_with("Did you mean `dessk`?"));
}

#[test]
fn faults_name_the_file_line_and_cause() {
    for (bytes, message) in [
        (&b" \n"[..], "a.csv: the file is empty"),
        (b"text,label\n", "a.csv: the file has no tickets"),
        (b"PK\x03\x04", "a.csv: this is an Excel workbook"),
        (b"foo,bar\nhello,question\nb,c", "a.csv, line 1: no column holds the text; found `foo`, `bar`"),
        (b"text,id\na,1", "a.csv, line 1: no column holds the label"),
        (b"text,intent,category\na,b,c", "a.csv, line 1: both `intent` and `category`"),
        (b"text,label\n\"a\nb\",x\nc,\n", "a.csv, line 4: the row has no label"),
        (b"text,label\na, b,x", "a.csv, line 2: the header has 2 columns but this row has 3"),
        (b"text,label\na\nb,x", "a.csv, line 2: the header has 2 columns but this row has 1"),
        (b"text,label\n\"a,x\nb,y\n\"c\",z", "a.csv, line 2: a quotation mark"),
        (&utf16("text,label\na,b"), "a.csv: this is not a text file, or is UTF-16 with no byte-order mark"),
        (b"\xef\xbb\xbftext,label\n\xc3\xa9\xc3\xa9,x\n\xe9,y", "a.csv, line 3: this is not valid UTF-8"),
        (b"{\"text\":\"a\",\"label\":1}\n{\"text\":\"b\",\n{}", "a.csv, line 2: this is not valid JSON"),
        (b"[{\"text\":\"a\",\"label\":1},\n{\"txet\":\"b\"}]", "a.csv, line 2: the record has no `text`"),
        (b"{\"text\":\"a\",\"label\":[1,2]}", "a.csv, line 1: `label` must be one text"),
    ] {
        let error = read("a.csv", bytes, &labelled()).unwrap_err();
        assert!(error.starts_with(message), "{error}");
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn what_is_exported_is_read_back(
        rows in vec(("[a-zé語\"][a-z ,;|\t\n\"'é語]{0,30}[a-z?\"]", "[a-z]{1,8}"), 1..8),
        separator in select(&b",;\t|"[..]),
        title in select(&["", "Weekly export\n\n", "# Source: desk\n"][..]),
        line_end in select(&["\n", "\r\n", "\r"][..]),
        wide: bool,
    ) {
        let expected = Ok(rows.iter().map(|(text, label)| ticket(text, label)).collect());
        let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(title.as_bytes().to_vec());
        writer.write_record(["Category", "Description"]).unwrap();
        rows.iter().for_each(|(text, label)| writer.write_record([label, text]).unwrap());
        let table = String::from_utf8(writer.into_inner().unwrap()).unwrap();
        let json = rows.iter().map(|(text, label)| format!("{}\n", serde_json::json!({"text": text, "label": label})));
        for (name, text) in [("a.csv", table), ("a.jsonl", json.collect())] {
            let text = text.replace('\n', line_end);
            let bytes = if wide { utf16(&format!("\u{feff}{text}")) } else { text.into_bytes() };
            prop_assert_eq!(&read(name, &bytes, &labelled()), &expected);
        }
    }

    #[test]
    fn any_bytes_give_tickets_or_a_message(
        start in select(&["", "text,label\n", "sep=", "[{\"text\":", "```\n"][..]),
        rest in vec(prop_oneof![5 => select(&b"\",;\n\t a{}[]:`"[..]), 1 => any::<u8>()], 0..60),
        name in select(&["a.csv", "a.jsonl", "a.txt"][..]),
    ) {
        match read(name, &[start.as_bytes(), &rest].concat(), &Columns::default()) {
            Ok(tickets) => prop_assert!(tickets.iter().any(|ticket| !ticket.text.is_empty())),
            Err(message) => prop_assert!(message.starts_with(name)),
        }
    }
}

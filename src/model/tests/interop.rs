//! Against servers that others wrote. tests/interop starts them and runs these.

use super::*;

fn served(api: &str, more: &str) -> Models {
    models(&settings("main", api, &std::env::var("INTEROP_MODEL_URL").unwrap(), more))
}

#[tokio::test]
#[ignore = "run by tests/interop"]
async fn a_real_server_takes_every_kind_of_request() {
    for api in APIS {
        let models = served(api, "max_output_tokens = 100\ncontext_window = 4096\ntimeout = '5m'");
        assert_eq!(models.probe("main").await, Ok(()), "{api}");

        let calls = ["a", "b"].map(|id| ToolCall {
            id: id.into(),
            name: "lookup".into(),
            arguments: r#"{"invoice":"INV-1"}"#.into(),
        });
        let asked = Completion { calls: calls.to_vec(), ..Completion::default() };
        let mut lines = vec![user("Hello"), Line::Said("How can I help?"), user("Is INV-1 paid? Answer in one word.")];
        lines.extend([Line::Model(&asked), result(&calls[0], "paid"), result(&calls[1], "paid")]);
        let first = step(&models, &lines).await;
        println!("{api}: {first:?}");
        // The model is too weak to be sure of an answer; the server must take the request and count it.
        assert!(matches!(first.result, Ok(_) | Err(Failure::Malformed)) && first.calls[0].usage.input_tokens > 0);

        let said = hello(&models).await.result.unwrap();
        let next = step(&models, &[user("Hello"), Line::Model(&said), user("Thanks. Say bye.")]).await;
        assert!(matches!(next.result, Ok(_) | Err(Failure::Malformed)), "{api}");

        let cut = step(&served(api, "max_output_tokens = 4"), &[user("Tell a long story.")]).await;
        assert_eq!(cut.result, Err(Failure::Malformed), "{api}");
    }
}

#[tokio::test]
#[ignore = "run by tests/interop"]
async fn a_real_server_gives_structured_output() {
    #[derive(Debug, Deserialize, schemars::JsonSchema)]
    struct Sorted {
        category: Category,
    }
    let schema = OutputSchema::new("sorted", schemars::schema_for!(Sorted).into());
    for api in APIS {
        let models = served(api, "max_output_tokens = 100\ntimeout = '5m'");
        let outcome = models.structured("main", "Sort it.", "I was charged twice.", &schema, |_: &Sorted| Ok(())).await;
        let category = outcome.result.map(|sorted| sorted.category);
        println!("{api}: {category:?}");
        // llama-server enforces a schema except over Messages, where the model must follow the prompt.
        assert!(category.is_ok() || (api == "anthropic" && category == Err(Failure::Malformed)), "{api}");
    }
}

#[tokio::test]
#[ignore = "run by tests/interop"]
async fn a_real_servers_overflow_is_recognised() {
    for api in APIS {
        let models = served(api, "context_window = 1000000");
        assert_eq!(step(&models, &[user(&"1 ".repeat(9_000))]).await.result, Err(Failure::Overflow), "{api}");
    }
}

//! The sample shop on its own back office, on word features alone.

use serde_json::{Value, json};

use crate::{
    harness::{Baton, Site, has},
    mock::Mock,
};

async fn shop() -> Site {
    let site = Site::new().await;
    assert!(site.run(&["init", "--sample", "shop"]).await.ok);
    site
}

/// The arguments of the conversation's writes, as the ledger has them.
async fn writes(baton: &Baton, id: &str) -> Vec<Value> {
    let actions = baton.list(&format!("/v1/actions?conversation_id={id}")).await;
    actions.iter().filter(|action| action["effect"] == "write").map(|action| action["arguments"].clone()).collect()
}

#[tokio::test]
async fn its_scenarios_pass_and_can_fail() {
    let site = shop().await;
    let ran = site.run(&["test"]).await;
    assert!(ran.ok, "{}{}", ran.stdout, ran.stderr);

    site.write("scenarios/wrong.toml", "[[turns]]\nsay = 'cancel my order'\ncustomer = 'user_1'\nchoices = ['Yes']");
    let ran = site.run(&["test"]).await;
    assert!(!ran.ok && ran.stdout.contains("wrong.toml:3") && ran.stdout.contains("wrong.toml:4"), "{}", ran.stdout);
}

#[tokio::test]
async fn it_holds_whole_conversations() {
    let baton = shop().await.serve().await;
    let say = async |id: &str, text: &str| baton.say_as_visitor(id, text).await;

    let request = "I'm one@example.com. Exchange the rain coat for a red XXL one and the toaster for black with 4 slots. Use PayPal.";
    has(say("whole", request).await, "$14.00 is charged to your paypal");
    has(say("whole", "yes").await, "a charge of $14.00");
    assert_eq!(writes(&baton, "whole").await[0]["new_item_ids"], json!(["5000000104", "5000000203"]));

    has(say("theirs", "please cancel order #W2000001, no longer needed").await, "your email address");
    has(say("theirs", "Sample Shopper 97201").await, "Which order");
    has(say("theirs", "I'm two@example.com, cancel #W2000001").await, "Which order");
    has(say("theirs", "the one with the tent").await, "Shall I cancel");
    has(say("theirs", "no, the scarf one").await, "Order #W1000003 has");
    has(say("theirs", "yes").await, "cancelled order #W1000003");
    assert_eq!(writes(&baton, "theirs").await, [json!({"order_id": "#W1000003", "reason": "no longer needed"})]);

    say("theirs", "please cancel order #W1000002").await;
    say("theirs", "never mind").await;
    has(say("theirs", "did it go through?").await, "Your earlier request went through");

    say("retry", "please cancel my order").await;
    has(say("retry", "Sample Shopper, 97202").await, "doesn't match");
    has(say("retry", "sorry, try 97201").await, "Is it no longer needed");

    let request = "one@example.com here. Change the shipping address of my tent order to 5 Mill Lane, Salem, OR 97301";
    has(say("moved", request).await, "Shall I send order #W1000002 to 5 Mill Lane, Salem, OR 97301");
    has(say("moved", "yes").await, "will now go to 5 Mill Lane");
    has(say("moved", "and change the payment method of that order to my gift card").await, "not enough");
    has(say("moved", "paypal then").await, "Shall I move the $191.00");
    has(say("moved", "never mind").await, "leave it");
    assert_eq!(writes(&baton, "moved").await.len(), 1);
}

#[tokio::test]
async fn a_yes_to_less_than_the_offer_or_to_something_else_makes_no_write() {
    let baton = shop().await.serve().await;
    let cancel = "I'm one@example.com. Cancel #W1000002, it is no longer needed";
    let give_back = "I'm one@example.com. Return the rain coat and the toaster, to my visa";
    let exchange = "I'm one@example.com. Exchange the rain coat for a red XXL one. Use PayPal.";
    for (id, request, answer) in [
        ("keep", cancel, "ok, I want the tent"),
        ("part", cancel, "yes, cancel the frying pan"),
        ("one", give_back, "yes, return the toaster"),
        ("other", exchange, "yes, I want a refund"),
    ] {
        has(baton.say_as_visitor(id, request).await, "Shall I");
        baton.say_as_visitor(id, answer).await;
        assert_eq!(writes(&baton, id).await, Vec::<Value>::new(), "{answer}");
    }
    has(baton.say_as_visitor("whole", give_back).await, "Shall I");
    has(baton.say_as_visitor("whole", "yes, return the coat and the toaster").await, "started the return");
}

#[tokio::test]
async fn a_model_is_held_to_the_customers_own_orders_and_to_their_yes() {
    let (site, mut mock) = (shop().await, Mock::start().await);
    let desk = std::fs::read_to_string(site.path("baton.toml")).unwrap();
    let mut desk: toml::Table = desk.parse().unwrap();
    // With no procedure and no examples to go by, the model does all the work.
    desk["include"] = vec!["tools.toml", "model.toml"].into();
    let specialist = desk["specialists"]["shop"].as_table_mut().unwrap();
    specialist.remove("procedures");
    specialist["instructions"] = "You are shop.".into();
    site.write("baton.toml", &desk.to_string());
    let model = format!("models.main = {{ api = 'openai-chat', base_url = '{}/v1', name = 'mock' }}", mock.url);
    let routing = "specialists.shop.model = 'main'\ntriage.rules = [{ name = 'all', matches = '.', route = 'shop' }]";
    site.write("model.toml", &format!("{model}\n{routing}"));
    let baton = site.serve().await;

    let cancel = |order: &str| json!({"order_id": order, "reason": "no longer needed"});
    let (reply, ()) = tokio::join!(baton.say_as_visitor("c", "I am one@example.com. Cancel #W2000001"), async {
        mock.model("shop").await.call("get_user_details", json!({}));
        mock.model("shop").await.call("get_order_details", json!({"order_id": "#W2000001"}));
        mock.model("shop").await.call("cancel_pending_order", cancel("#W2000001"));
        mock.model("shop").await.call("get_order_details", json!({"order_id": "#W1000003"}));
        mock.model("shop").await.call("cancel_pending_order", cancel("#W2000001"));
        let model = mock.model("shop").await;
        assert!(model.last().contains("allowed only when") && !model.has("Demo Lane"), "{}", model.last());
        model.call("cancel_pending_order", cancel("#W1000003"));
    });
    has(reply, "Order #W1000003 has: Wool Scarf.");
    assert_eq!(writes(&baton, "c").await, Vec::<Value>::new());
}

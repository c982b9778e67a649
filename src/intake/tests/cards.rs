use serde_json::json;

use super::judge;
use crate::intake::{mask_cards, mask_cards_in_context, mask_cards_in_result};

#[test]
fn cards_keep_their_last_four() {
    for (text, masked) in [
        ("4111111111111111", "************1111"),
        ("card 4111 1111 1111 1111 12/27 123", "card **** **** **** 1111 12/27 123"),
        ("5555-5555-5555-4444.", "****-****-****-4444."),
        ("amex 3782 822463 10005", "amex **** ****** *0005"),
        ("3056 930902 5904", "**** ****** 5904"),
        ("exp 2027 6011.1111.1111.1117", "exp 2027 ****.****.****.1117"),
        ("4111 1111\n> 1111\u{a0}1111", "**** ****\n> ****\u{a0}1111"),
        ("card#4242424242424242,4111111111111111", "card#************4242,************1111"),
        ("４１１１１１１１１１１１１１１１", "************１１１１"),
    ] {
        assert_eq!(mask_cards(text), masked);
    }
}

#[test]
fn other_numbers_stay() {
    judge(
        |text| mask_cards(text) == text,
        true,
        "4111 1111 1111 1112|order #4111111111111111|ORD-4111111111111111|112-4111111-1111111|+49 30 1234 5678 9012|\
         DE89 3704 0044 0532 0130 00|DE95 4111 1111 1111 1111 00|2026-03-03 10:15:00.123456|1772532900000008|\
         0.4111111111111111|ab4111111111111111cd|94001118992233445566778",
    );
}

#[test]
fn cards_are_masked_throughout_json_and_ids_are_not() {
    let card = 4_111_111_111_111_111_u64;
    let mut value = json!({
        "a": [card, card as f64, "4111/1111/1111/1111"], "card_id": card, "amount": 49.5,
        "id": card, "orderId": card.to_string(), "note_id": "card 4111111111111111",
        "order_ids": [card], "inventory": card, "PAID": card, "order_payment": card, "payment_method_id": card,
        "saved": {"4111111111111111": 1, "4000000000061111": 2},
    });
    mask_cards_in_result(&mut value);
    let masked = "************1111";
    let expected = json!({
        "a": [masked, masked, "****/****/****/1111"], "card_id": masked, "amount": 49.5,
        "id": card, "orderId": card.to_string(), "note_id": "card ************1111",
        "order_ids": [card], "inventory": masked, "PAID": masked, "order_payment": masked, "payment_method_id": masked,
        "saved": {"************1111": 1, "************1111 (2)": 2},
    });
    assert_eq!(value, expected);
}

#[test]
fn in_context_only_a_number_can_be_an_id() {
    let card = 4_111_111_111_111_111_u64;
    let mut context = json!({"account_id": card, "user_id": card.to_string(), "paid_with": card});
    mask_cards_in_context(context.as_object_mut().unwrap());
    assert_eq!(context, json!({"account_id": card, "user_id": "************1111", "paid_with": "************1111"}));
}

//! What can be done to the shop's records. Like many real systems, it does not ask whose order it is given.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::records::{Address, Order, Payment, PaymentMethod, Product, User, Variant};
use crate::{domain::Map, sample::books::Refusal};

const WRITES_KEPT: usize = 256;
const PENDING: &str = "pending";
const MODIFIED: &str = "pending (item modified)";
const DELIVERED: &str = "delivered";

#[derive(Serialize, Deserialize)]
pub struct Shop {
    products: BTreeMap<String, Product>,
    users: BTreeMap<String, User>,
    orders: BTreeMap<String, Order>,
    /// The latest that were accepted, oldest first.
    #[serde(default)]
    pub writes: VecDeque<Value>,
}

impl Default for Shop {
    fn default() -> Shop {
        serde_json::from_str(include_str!("books.json")).expect("valid books")
    }
}

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
enum Read {
    FindUserIdByEmail { email: String },
    FindUserIdByNameZip { first_name: String, last_name: String, zip: String },
    GetUserDetails { user_id: String },
    GetOrderDetails { order_id: String },
    GetProductDetails { product_id: String },
    ListAllProductTypes {},
}

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
enum Write {
    CancelPendingOrder {
        order_id: String,
        reason: String,
    },
    ModifyPendingOrderAddress {
        order_id: String,
        #[serde(flatten)]
        address: Address,
    },
    ModifyUserAddress {
        user_id: String,
        #[serde(flatten)]
        address: Address,
    },
    ModifyPendingOrderPayment {
        order_id: String,
        payment_method_id: String,
    },
    ModifyPendingOrderItems(Swap),
    ExchangeDeliveredOrderItems(Swap),
    ReturnDeliveredOrderItems {
        order_id: String,
        item_ids: Vec<String>,
        payment_method_id: String,
    },
}

#[derive(Deserialize)]
struct Swap {
    order_id: String,
    item_ids: Vec<String>,
    new_item_ids: Vec<String>,
    payment_method_id: String,
}

fn require(holds: bool, why_not: &'static str) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal::Invalid(why_not)) }
}

fn in_cents(amount: f64) -> f64 {
    (amount * 100.0).round() / 100.0
}

impl Shop {
    /// After a refusal the shop may be half changed, and must not be kept.
    pub fn call(&mut self, tool: &str, arguments: Map) -> Result<Value, Refusal> {
        let call = json!({"name": tool, "arguments": arguments});
        let Ok(write) = Write::deserialize(&call) else { return self.read(tool, arguments) };
        let answer = self.write(write)?;
        self.writes.push_back(call);
        self.writes.drain(..self.writes.len().saturating_sub(WRITES_KEPT));
        Ok(answer)
    }

    pub fn read(&self, tool: &str, arguments: Map) -> Result<Value, Refusal> {
        let read = Read::deserialize(json!({"name": tool, "arguments": arguments}));
        let read = read.map_err(|_| Refusal::Invalid("no tool has this name and these arguments"))?;
        let find = |fits: &dyn Fn(&User) -> bool| {
            let user = self.users.values().find(|user| fits(user));
            user.map(|user| json!({"user_id": user.user_id})).ok_or(Refusal::Unknown("user"))
        };
        match read {
            Read::FindUserIdByEmail { email } => find(&|user| user.email.eq_ignore_ascii_case(&email)),
            Read::FindUserIdByNameZip { first_name, last_name, zip } => find(&|user| {
                user.name.first_name.eq_ignore_ascii_case(&first_name)
                    && user.name.last_name.eq_ignore_ascii_case(&last_name)
                    && user.address.zip == zip
            }),
            Read::GetUserDetails { user_id } => Ok(json!(self.users.get(&user_id).ok_or(Refusal::Unknown("user"))?)),
            Read::GetOrderDetails { order_id } => {
                Ok(json!(self.orders.get(&order_id).ok_or(Refusal::Unknown("order"))?))
            }
            Read::GetProductDetails { product_id } => {
                Ok(json!(self.products.get(&product_id).ok_or(Refusal::Unknown("product"))?))
            }
            Read::ListAllProductTypes {} => {
                Ok(self.products.iter().map(|(id, product)| (&product.name, json!(id))).collect())
            }
        }
    }

    fn write(&mut self, write: Write) -> Result<Value, Refusal> {
        match write {
            Write::ModifyUserAddress { user_id, address } => {
                let user = self.users.get_mut(&user_id).ok_or(Refusal::Unknown("user"))?;
                user.address = address;
                Ok(json!(user))
            }
            Write::ModifyPendingOrderAddress { order_id, address } => {
                let open = self.open(&order_id, &[PENDING, MODIFIED])?;
                open.order.address = address;
                Ok(open.answer())
            }
            Write::CancelPendingOrder { order_id, reason } => self.open(&order_id, &[PENDING])?.cancel(&reason),
            Write::ModifyPendingOrderPayment { order_id, payment_method_id } => {
                self.open(&order_id, &[PENDING, MODIFIED])?.move_payment(&payment_method_id)
            }
            Write::ModifyPendingOrderItems(swap) => self.open(&swap.order_id, &[PENDING])?.modify_items(&swap),
            Write::ExchangeDeliveredOrderItems(swap) => self.open(&swap.order_id, &[DELIVERED])?.exchange(&swap),
            Write::ReturnDeliveredOrderItems { order_id, item_ids, payment_method_id } => {
                self.open(&order_id, &[DELIVERED])?.take_back(&item_ids, &payment_method_id)
            }
        }
    }

    fn open(&mut self, id: &str, statuses: &[&str]) -> Result<OpenOrder<'_>, Refusal> {
        let order = self.orders.get_mut(id).ok_or(Refusal::Unknown("order"))?;
        require(statuses.contains(&order.status.as_str()), "the order's status does not allow this")?;
        let user = self.users.get_mut(&order.user_id).ok_or(Refusal::Unknown("user"))?;
        Ok(OpenOrder { order, user, products: &self.products })
    }
}

/// An order that is being changed.
struct OpenOrder<'a> {
    order: &'a mut Order,
    user: &'a mut User,
    products: &'a BTreeMap<String, Product>,
}

impl OpenOrder<'_> {
    fn answer(&self) -> Value {
        json!(self.order)
    }

    fn end_as(&mut self, status: &str, note: &str, value: Value) -> Result<Value, Refusal> {
        self.order.status = status.to_owned();
        self.order.rest.insert(note.to_owned(), value);
        Ok(self.answer())
    }

    fn cancel(&mut self, reason: &str) -> Result<Value, Refusal> {
        require(["no longer needed", "ordered by mistake"].contains(&reason), "that reason is not accepted")?;
        for payment in self.order.payment_history.clone() {
            let paid = if payment.transaction_type == "payment" { payment.amount } else { -payment.amount };
            self.charge(&payment.payment_method_id, -paid)?;
        }
        self.end_as("cancelled", "cancel_reason", reason.into())
    }

    fn move_payment(&mut self, method_id: &str) -> Result<Value, Refusal> {
        let [first] = &self.order.payment_history.clone()[..] else {
            return Err(Refusal::Invalid("the order has more than one payment"));
        };
        require(first.payment_method_id != method_id, "the order is paid that way already")?;
        self.charge(method_id, first.amount)?;
        self.charge(&first.payment_method_id, -first.amount)?;
        Ok(self.answer())
    }

    fn modify_items(&mut self, swap: &Swap) -> Result<Value, Refusal> {
        let (replacements, difference) = self.replacements(swap)?;
        self.charge(&swap.payment_method_id, difference)?;
        for (place, Variant { item_id, options, price, .. }) in replacements {
            let item = &mut self.order.items[place];
            item.item_id = item_id;
            item.options = options;
            item.price = price;
        }
        self.order.status = MODIFIED.to_owned();
        Ok(self.answer())
    }

    fn exchange(&mut self, swap: &Swap) -> Result<Value, Refusal> {
        let (_, difference) = self.replacements(swap)?;
        self.method(&swap.payment_method_id, difference)?;
        self.end_as("exchange requested", "exchange_price_difference", difference.into())
    }

    fn take_back(&mut self, item_ids: &[String], method_id: &str) -> Result<Value, Refusal> {
        self.places(item_ids)?;
        let is_original = self.order.payment_history.first().is_some_and(|first| first.payment_method_id == method_id);
        require(is_original || self.method(method_id, 0.0)?.balance.is_some(), "a refund cannot go there")?;
        self.end_as("return requested", "return_items", item_ids.into())
    }

    /// Where each of the items is in the order. An id that is given twice needs two items.
    fn places(&self, item_ids: &[String]) -> Result<Vec<usize>, Refusal> {
        require(!item_ids.is_empty(), "name an item")?;
        let mut places = Vec::new();
        for id in item_ids {
            let is_it = |place: &usize| self.order.items[*place].item_id == *id && !places.contains(place);
            places.push((0..self.order.items.len()).find(is_it).ok_or(Refusal::Invalid("the order lacks an item"))?);
        }
        Ok(places)
    }

    /// Each item's place and its new variant, and how much more they cost.
    fn replacements(&self, swap: &Swap) -> Result<(Vec<(usize, Variant)>, f64), Refusal> {
        require(swap.item_ids.len() == swap.new_item_ids.len(), "each item needs one replacement")?;
        let (mut replacements, mut difference) = (Vec::new(), 0.0);
        for (place, new_id) in self.places(&swap.item_ids)?.into_iter().zip(&swap.new_item_ids) {
            let item = &self.order.items[place];
            let variant = self.products.get(&item.product_id).and_then(|product| product.variants.get(new_id));
            let variant =
                variant.filter(|it| it.available).ok_or(Refusal::Invalid("a replacement is not available"))?;
            difference += variant.price - item.price;
            replacements.push((place, variant.clone()));
        }
        Ok((replacements, in_cents(difference)))
    }

    fn method(&mut self, id: &str, to_cover: f64) -> Result<&mut PaymentMethod, Refusal> {
        let method =
            self.user.payment_methods.get_mut(id).ok_or(Refusal::Invalid("there is no such payment method"))?;
        require(method.balance.is_none_or(|balance| balance >= to_cover), "the gift card does not cover it")?;
        Ok(method)
    }

    /// A negative amount is a refund.
    fn charge(&mut self, method_id: &str, amount: f64) -> Result<(), Refusal> {
        if let Some(balance) = &mut self.method(method_id, amount)?.balance {
            *balance = in_cents(*balance - amount);
        }
        self.order.payment_history.push(Payment {
            transaction_type: if amount > 0.0 { "payment" } else { "refund" }.to_owned(),
            amount: amount.abs(),
            payment_method_id: method_id.to_owned(),
        });
        Ok(())
    }
}

"""A small shop, served with the official MCP SDK.

With no argument it speaks over stdio; with a port, over streamable HTTP at http://127.0.0.1:PORT/mcp.
"""

import os
import sys
from typing import Annotated

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel, Field


class Order(BaseModel):
    customer_id: str
    status: str = "open"
    # Counts every call, so that a test can see a repeated one.
    cancellations: int = 0


# The current revision has clients repeat such an argument in a header.
OrderId = Annotated[str, Field(json_schema_extra={"x-mcp-header": "Order"})]

ORDERS = {"ORD-1": Order(customer_id="cus_1"), "ORD-2": Order(customer_id="cus_2")}
server = MCPServer("shop")


@server.tool()
def lookup_order(order_id: OrderId, customer_id: str) -> Order:
    """Look up one of the customer's orders."""
    order = ORDERS.get(order_id)
    if order is None or order.customer_id != customer_id:
        raise ToolError("this customer has no such order")
    return order


@server.tool()
def cancel_order(order_id: OrderId, customer_id: str, reason: str = "") -> Order:
    """Cancel one of the customer's orders."""
    order = lookup_order(order_id, customer_id)
    order.status = "cancelled"
    order.cancellations += 1
    return order


@server.tool()
def crash() -> str:
    """End the server in the middle of a call."""
    os._exit(1)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()

echo 'Please pay 10 dollars.' >email.txt
echo '{type: object, required: [total], properties: {total: {type: number}}}' >invoice.yaml
echo '[{id: a, prompt: Hello, contract: "true"}]' >jobs.yaml
repository
echo 'Thank you.' >>email.txt
